/* Lists where a graph can be rewritten, and gives those sites their values. */
#include "search/rewrites/structures.h"

#include <math.h>

enum { MOST_BUNDLES = 32, MOST_PIECES = 16 };

static void add(rh_sites *sites, rh_site site, rh_arena *arena) {
    if (site.most > 1) (void)RH_APPEND(arena, sites->items, sites->count, site);
}

static void add_splits(rh_sites *sites, const rh_graph *graph, int index, rh_arena *arena) {
    const rh_channel *channel = &graph->channels[index];
    rh_split_limits limits = rh_split_limits_of(graph, index);
    double bytes = 0;
    for (int rank = 0; limits.neighbours && rank < graph->ranks; rank++)
        bytes = fmax(bytes, rh_channel_bytes(channel, &channel->sent, rank));
    double parts = bytes / RH_LEAST_SPLIT_BYTES;
    int bundles = (int)fmin(fmin(limits.neighbours, MOST_BUNDLES), parts);
    int pieces = limits.has_pieces ? (int)fmin(MOST_PIECES, parts) : 1;
    add(sites, (rh_site){RH_SPLIT, index, false, bundles, .bytes = bytes}, arena);
    add(sites, (rh_site){RH_SPLIT, index, true, pieces, .bytes = bytes}, arena);
}

/* They are listed in the order in which they can become ready. */
static void add_buckets(rh_sites *sites, const rh_graph *graph, rh_arena *arena) {
    bool *is_listed = RH_NEW(arena, bool, graph->op_count);
    if (!is_listed) return;
    RH_EACH (leader, graph->in_dependence_order) {
        if (!graph->ops[*leader].fuse || is_listed[*leader]) continue;
        int first = sites->count;
        RH_EACH (op, graph->in_dependence_order) {
            if (!graph->ops[*op].fuse || !rh_can_fuse(graph, *leader, *op)) continue;
            is_listed[*op] = true;
            double bytes = 1 + rh_on_rank(graph->ops[*op].bytes, 0);
            add(sites, (rh_site){RH_FUSE, *op, false, 2, first, bytes}, arena);
        }
        if (sites->count == first + 1) sites->count--;
        for (int i = first; i < sites->count; i++) sites->items[i].most = sites->count - first;
    }
}

rh_sites rh_list_sites(const rh_problem *problem, rh_arena *arena) {
    const rh_graph *graph = problem->graph;
    rh_sites sites = {0};
    for (int op = 0; op < graph->declared_count; op++)
        add(&sites, (rh_site){RH_CHUNK, op, .most = graph->ops[op].chunks}, arena);
    bool stages = rh_graph_stages(graph) && graph->op_count > graph->declared_count;
    for (int channel = 0; stages && channel < graph->channel_count; channel++)
        add_splits(&sites, graph, channel, arena);
    add_buckets(&sites, graph, arena);
    for (int op = 0; problem->options.steps > 1 && op < graph->declared_count; op++)
        if (rh_can_rotate(graph, op)) add(&sites, (rh_site){RH_ROTATE, op, .most = 2}, arena);
    return sites;
}

static bool has_pieces_next(rh_sites sites, int i) {
    return i + 1 < sites.count && sites.items[i].kind == RH_SPLIT && sites.items[i + 1].is_pieces &&
           sites.items[i + 1].subject == sites.items[i].subject;
}

rh_structure rh_sites_structure(rh_sites sites, const int *values, rh_arena *arena) {
    rh_structure structure = {0};
    for (int i = 0; i < sites.count; i++) {
        rh_site site = sites.items[i];
        rh_rewrite rewrite = {site.kind, site.subject, values[i], 0};
        if (site.kind == RH_FUSE) rewrite.number += site.first - 1;
        if (site.kind == RH_ROTATE) rewrite.number--;
        if (site.kind == RH_SPLIT && site.is_pieces) rewrite.number = 1;
        if (site.kind == RH_SPLIT)
            rewrite.pieces = site.is_pieces              ? values[i]
                             : has_pieces_next(sites, i) ? values[++i]
                                                         : 1;
        rh_structure_add(&structure, rewrite, arena);
    }
    rh_structure_tidy(&structure);
    return structure;
}

bool rh_sites_allow(rh_sites sites, const int *values) {
    for (int i = 0; i < sites.count; i++)
        if (has_pieces_next(sites, i) &&
            sites.items[i].bytes / values[i] / values[i + 1] < RH_LEAST_SPLIT_BYTES)
            return false;
    return true;
}

void rh_sites_clear(rh_sites sites, int *values) {
    for (int i = 0; i < sites.count; i++)
        values[i] = sites.items[i].kind == RH_FUSE ? 1 + i - sites.items[i].first : 1;
}

/* Buckets of about equal bytes. */
static int even_bucket(rh_sites sites, int index, int buckets) {
    rh_site site = sites.items[index];
    double before = site.bytes / 2, all = 0;
    for (int i = site.first; i < site.first + site.most; i++) {
        all += sites.items[i].bytes;
        if (i < index) before += sites.items[i].bytes;
    }
    return 1 + (int)(before / all * fmin(buckets, site.most));
}

/* Numbers each list of buckets in the order of their first members. */
static void renumber(rh_sites sites, int *values) {
    for (int i = 0, next = 0; i < sites.count; i++) {
        rh_site site = sites.items[i];
        if (site.kind != RH_FUSE) continue;
        if (i == site.first) next = 0;
        int old = values[i];
        next += old > 0;
        for (int k = i; old > 0 && k < site.first + site.most; k++)
            if (values[k] == old) values[k] = -next;
        values[i] = -values[i];
    }
}

bool rh_sites_start(rh_sites sites, int number, int *values) {
    enum { ALL = RH_MAX_CHUNKS };
    static const struct {
        rh_rewrite_kind kind;
        int value, pieces;
    } FORMS[] = {{RH_CHUNK, 4, 0}, {RH_FUSE, 1, 0},    {RH_SPLIT, ALL, 1}, {RH_FUSE, 4, 0},
                 {RH_SPLIT, 1, 4}, {RH_CHUNK, 2, 0},   {RH_CHUNK, 8, 0},   {RH_FUSE, 2, 0},
                 {RH_FUSE, 8, 0},  {RH_SPLIT, ALL, 2}, {RH_SPLIT, 1, 8},   {RH_CHUNK, 16, 0},
                 {RH_FUSE, 16, 0}, {RH_CHUNK, 32, 0},  {RH_ROTATE, 2, 0}};
    if (number >= RH_COUNT(FORMS)) return false;
    for (int i = 0; i < sites.count; i++) {
        rh_site site = sites.items[i];
        int value = site.is_pieces ? FORMS[number].pieces : FORMS[number].value;
        if (site.kind != FORMS[number].kind) continue;
        values[i] =
            site.kind == RH_FUSE ? even_bucket(sites, i, value) : (int)fmin(value, site.most);
    }
    renumber(sites, values);
    return true;
}

/* It leaves for a neighbour's bucket, any other or its own; or its bucket ends before it, or joins
 * the neighbour's. */
static void move_member(rh_site site, int index, int *values, rh_random *random) {
    enum { TO_NEIGHBOUR, TO_ANY, ALONE, CUT, JOIN, WAYS };
    int end = site.first + site.most, own = values[index], way = rh_random_below(random, WAYS);
    int neighbour = index + 1 == end || (index > site.first && rh_random_below(random, 2))
                        ? index - 1
                        : index + 1;
    if (way == TO_ANY) neighbour = site.first + rh_random_below(random, site.most);
    int to = way == ALONE || way == CUT ? site.most + 1 : values[neighbour];
    for (int i = site.first; i < end; i++)
        if (values[i] == own && (i == index || way == JOIN || (way == CUT && i > index)))
            values[i] = to;
}

static int moved_count(int value, int most, rh_random *random) {
    const int near[] = {value + 1, value - 1, 2 * value,
                        value / 2, 1,         1 + rh_random_below(random, most)};
    return (int)fmax(1, fmin(most, near[rh_random_below(random, RH_COUNT(near))]));
}

/* Groups that share a channel must have the same chunks, and like parts want like cuts. So a third
 * of the changes go to all sites of their kind. */
void rh_sites_move(rh_sites sites, int *values, rh_random *random) {
    int index = rh_random_below(random, sites.count);
    rh_site site = sites.items[index];
    if (site.kind == RH_FUSE) {
        move_member(site, index, values, random);
        renumber(sites, values);
        return;
    }
    int value = moved_count(values[index], site.most, random);
    bool moves_all = rh_random_below(random, 3) == 0;
    for (int i = 0; i < sites.count; i++) {
        rh_site other = sites.items[i];
        if (i == index ||
            (moves_all && other.kind == site.kind && other.is_pieces == site.is_pieces))
            values[i] = value < other.most ? value : other.most;
    }
}

/* A collective can begin a new bucket, but none beyond. */
static int most_at(rh_sites sites, const int *values, int index) {
    rh_site site = sites.items[index];
    int highest = 0;
    for (int i = site.first; site.kind == RH_FUSE && i < index; i++)
        if (values[i] > highest) highest = values[i];
    return site.kind == RH_FUSE ? highest + 1 : site.most;
}

bool rh_sites_next(rh_sites sites, int *values) {
    for (int i = sites.count - 1; i >= 0; i--) {
        if (values[i]++ < most_at(sites, values, i)) return true;
        values[i] = 1;
    }
    return false;
}
