/* Builds a rewritten graph from a marked layout.
 *
 * An op that is cut becomes a group of its own name, whose members NAME#0, NAME#1 and so on are its
 * parts. So whatever names it needs all of them, except that a chunk needs only its like
 * (dependences.c). The collectives of a bucket become one op in the place of the last, their waits
 * become one wait, and whatever named them names those. */
#include "model/rewrites/layout.h"
#include "model/ticks.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    rh_op_list members;
    int last;                /* of the members and their waits: where the one wait goes */
    const char *name, *wait; /* the latter is NULL if all members block */
} bucket;

typedef struct {
    const rh_layout_marks *layout;
    const rh_graph *from;
    rh_graph *to;
    bucket *buckets; /* by their first op */
    rh_error *error;
} builder;

static int part_count(rh_cuts cuts) {
    return (int)fmin(RH_MAX_OPS + 1, (double)cuts.chunks * cuts.bundles * cuts.pieces);
}

static rh_derivation part_at(rh_cuts cuts, int part) {
    return (rh_derivation){.chunk = {part / cuts.pieces / cuts.bundles, cuts.chunks},
                           .bundle = {part / cuts.pieces % cuts.bundles, cuts.bundles},
                           .piece = {part % cuts.pieces, cuts.pieces}};
}

/* It has a number for each way in which the whole is cut. */
static const char *part_name(const builder *b, const char *whole, rh_derivation part) {
    const rh_fraction ways[] = {part.chunk, part.bundle, part.piece};
    const char *name = whole;
    for (int i = 0; name && i < RH_COUNT(ways); i++)
        if (ways[i].count > 1)
            name = rh_arena_format(&b->to->arena, "%s%c%d", name, name == whole ? '#' : '.',
                                   ways[i].index);
    return name ? name : "";
}

static double part_bytes(double whole, rh_derivation part) {
    size_t bytes = (size_t)whole;
    bytes = rh_chunk_start(bytes, rh_next_fraction(part.chunk)) - rh_chunk_start(bytes, part.chunk);
    return (double)(rh_piece_start(bytes, rh_next_fraction(part.piece)) -
                    rh_piece_start(bytes, part.piece));
}

/* NCCL's ends are not staged, and so are cut only into chunks. */
static rh_cuts cuts_of(const builder *b, int index) {
    const rh_op *op = &b->from->ops[index];
    if (rh_op_is_wait(op)) return cuts_of(b, op->target);
    if (!rh_op_is_point_to_point(op)) return (rh_cuts){b->layout->ops[index].chunks, 1, 1};
    rh_cuts cuts = b->layout->channels[op->channel - b->from->channels];
    return op->via == RH_VIA_NCCL ? (rh_cuts){cuts.chunks, 1, 1} : cuts;
}

/* Adds the part of a channel unless it is there, and returns its name. NULL on failure. */
static const char *add_channel_part(const builder *b, const rh_channel *whole, rh_derivation part) {
    rh_graph *to = b->to;
    const char *name = part_name(b, whole->name, part);
    int found = rh_words_find(RH_WORDS_N(to->channels, to->channel_count), name);
    if (found >= b->from->channel_count) return name;
    if (found >= 0) {
        RH_REFUSE(b->error, "a part of channel \"%s\" would have the name of \"%s\"", whole->name,
                  name);
        return NULL;
    }
    rh_channel *channel = rh_graph_add_channel(to, name, b->error);
    for (int m = 0; channel && m < whole->message_count; m++) {
        rh_message message = whole->messages[m];
        message.bytes = part_bytes(message.bytes, part);
        if (rh_message_bundle(whole, m, part.bundle.count) == part.bundle.index)
            (void)rh_channel_add(channel, message, &to->arena);
    }
    return channel && rh_arena_ok(&to->arena, b->error) ? name : NULL;
}

/* Adds an op with the keys of `like`, but no dependences. NULL on failure. */
static rh_op *add_like(const builder *b, int like, const char *name, int parent) {
    enum { RESOLVED = offsetof(rh_op, channel) };
    int *source = rh_arena_copy(&b->to->arena, &like, 1, sizeof like);
    rh_op *op = rh_graph_add_op(b->to, name, b->from->ops[like].kind, parent, b->error);
    if (!op) return NULL;
    rh_op blank = *op;
    memcpy(op, &b->from->ops[like], RESOLVED);
    op->name = blank.name;
    op->parent = parent;
    op->end = blank.end;
    op->after = op->after_previous = NULL;
    op->after_count = op->after_previous_count = 0;
    op->after_where_present = b->from->restricted_count > 0; /* the described graph was judged */
    op->chunks = 1;
    op->fuse = NULL;
    op->derived = blank.derived;
    op->derived.sources = (rh_op_list){source, 1};
    return op;
}

static bool add_name(const builder *b, int op, const char *name, bool is_previous) {
    const rh_op *later = &b->to->ops[op];
    rh_words had = is_previous ? RH_WORDS_N(later->after_previous, later->after_previous_count)
                               : RH_WORDS_N(later->after, later->after_count);
    return rh_words_find(had, name) >= 0 ||
           (is_previous ? rh_graph_add_after_previous : rh_graph_add_after)(b->to, op, name,
                                                                            b->error);
}

static const bucket *bucket_of(const builder *b, int op) {
    int first = b->layout->ops[op].bucket;
    return first == RH_NONE ? NULL : &b->buckets[first];
}

static int last_member(const bucket *all) { return all->members.items[all->members.count - 1]; }

/* Whether the rewritten graph has anything in the place of the op or of its members. */
static bool leaves_something(const builder *b, int index) {
    for (int op = index; op < b->from->ops[index].end; op++) {
        const bucket *all = bucket_of(b, op);
        if (all ? op == last_member(all) || (all->wait && op == all->last)
                : !rh_op_has_members(&b->from->ops[op]))
            return true;
    }
    return false;
}

/* Has the new `op` come after what stands for the described op `named`. */
static bool follow(const builder *b, int op, int named, bool is_previous) {
    const rh_graph *from = b->from;
    if (!bucket_of(b, named) && leaves_something(b, named) &&
        rh_ops_share_a_rank(from, &b->to->ops[op], &from->ops[named]))
        RH_TRY(add_name(b, op, from->ops[named].name, is_previous));
    for (int member = named; member < from->ops[named].end; member++) {
        const bucket *all = bucket_of(b, member);
        if (!all || !rh_ops_share_a_rank(from, &b->to->ops[op], &from->ops[member])) continue;
        bool is_post = from->ops[member].has_wait;
        bool needs_wait = all->wait && !is_post;
        const char *name = needs_wait ? all->wait : all->name;
        if (member != named &&
            rh_graph_is_within(from, needs_wait ? all->last : last_member(all), named))
            continue;
        /* An order among the posts of one bucket, or among its waits, means nothing any more. */
        if (!is_previous && all->wait && strcmp(name, b->to->ops[op].name) == 0) continue;
        RH_TRY(add_name(b, op, name, is_previous));
    }
    return true;
}

static bool follow_names(const builder *b, int op, const char **names, int count,
                         bool is_previous) {
    for (int i = 0; i < count; i++)
        RH_TRY(follow(b, op, rh_graph_find(b->from, names[i]), is_previous));
    return true;
}

/* Gives the new `op` the dependences of `holder`, and of the groups around it that do not hold
 * the described op in whose `place` it stands. */
static bool take_dependences(const builder *b, int op, int holder, int place) {
    do {
        const rh_op *own = &b->from->ops[holder];
        RH_TRY(follow_names(b, op, own->after, own->after_count, false));
        RH_TRY(follow_names(b, op, own->after_previous, own->after_previous_count, true));
        holder = own->parent;
    } while (holder != RH_NONE && !rh_graph_is_within(b->from, place, holder));
    return true;
}

/* Returns the values to fill in, or NULL where one number does for all ranks. */
static double *take_values(rh_per_rank *quantity, bool differs, int ranks, rh_arena *arena) {
    double *each = differs ? RH_NEW(arena, double, ranks) : NULL;
    *quantity = (rh_per_rank){0, each};
    return each;
}

/* Cuts fall on whole ticks, so that the parts add up to exactly the whole. */
static double chunk_time_us(double whole_us, rh_fraction chunk, double extra_us) {
    double each_us = whole_us / chunk.count;
    rh_ticks own = rh_to_ticks(each_us * (chunk.index + 1)) - rh_to_ticks(each_us * chunk.index);
    return fmin(RH_MAX_TIME_US, own / RH_TICKS_PER_US + extra_us);
}

void rh_op_take_times(rh_op *op, const rh_graph *described, rh_arena *arena) {
    const rh_op *whole = &described->ops[op->derived.sources.items[0]];
    rh_fraction chunk = op->derived.chunk;
    op->noise = whole->noise;
    op->share = whole->share;
    op->bandwidth_share = whole->bandwidth_share;
    op->host_us = whole->host_us;
    op->wave_us = whole->wave_us;
    op->time_us = whole->time_us;
    if (chunk.count == 1 || !rh_op_has_body(op)) return;
    double *each = take_values(&op->time_us, whole->time_us.each, described->ranks, arena);
    op->time_us.all = chunk_time_us(whole->time_us.all, chunk, whole->chunk_us);
    for (int rank = 0; each && rank < described->ranks; rank++)
        each[rank] = chunk_time_us(whole->time_us.each[rank], chunk, whole->chunk_us);
}

static void cut_bytes(const builder *b, rh_op *op) {
    rh_per_rank whole = op->bytes;
    double *each = take_values(&op->bytes, whole.each, b->from->ranks, &b->to->arena);
    op->bytes.all = part_bytes(whole.all, op->derived);
    for (int rank = 0; each && rank < b->from->ranks; rank++)
        each[rank] = part_bytes(whole.each[rank], op->derived);
}

static bool add_part(const builder *b, int index, rh_derivation part, int group) {
    const rh_op *whole = &b->from->ops[index];
    rh_op *op = add_like(b, index, part_name(b, whole->name, part), group);
    RH_TRY(op);
    part.sources = op->derived.sources;
    /* A wait is cut as its op is, which may lie in another group. */
    const rh_rewrite *own =
        rh_structure_find(b->to->structure, RH_CHUNK, b->layout->ops[index].group);
    part.group = own && own->number == part.chunk.count ? own->subject : RH_NONE;
    op->derived = part;
    rh_op_take_times(op, b->from, &b->to->arena);
    if (rh_op_has_key(op, RH_KEY_BYTES)) cut_bytes(b, op);
    if (rh_op_is_wait(op)) op->subject = part_name(b, whole->subject, part);
    if (rh_op_is_point_to_point(op))
        RH_TRY(op->subject = add_channel_part(b, whole->channel, part));
    return rh_arena_ok(&b->to->arena, b->error);
}

/* One for each part of the receive. */
static bool add_posts_ahead(const builder *b, int receive, int parent) {
    const rh_graph *from = b->from;
    rh_cuts cuts = cuts_of(b, receive);
    for (int i = 0; i < part_count(cuts); i++) {
        const char *posted = part_name(b, from->ops[receive].name, part_at(cuts, i));
        const char *wait = from->ops[rh_only_wait(from, receive)].name;
        const char *name = rh_arena_format(&b->to->arena, "%s/ahead", posted);
        rh_op *op = add_like(b, receive, name ? name : posted, parent);
        RH_TRY(op);
        op->kind = RH_OP_POST_AHEAD;
        op->subject = posted;
        op->memory = RH_HOST;
        int added = b->to->op_count - 1;
        RH_TRY(add_name(b, added, part_name(b, wait, part_at(cuts, i)), false));
        for (int holder = receive; holder != RH_NONE; holder = from->ops[holder].parent)
            RH_TRY(follow_names(b, added, from->ops[holder].after_previous,
                                from->ops[holder].after_previous_count, false));
    }
    return true;
}

static bool add_fused(const builder *b, const bucket *all, int parent) {
    const rh_graph *from = b->from;
    rh_op *op = add_like(b, last_member(all), all->name, parent);
    RH_TRY(op);
    op->derived.sources = all->members;
    bool differs = false;
    RH_EACH (member, all->members) differs |= from->ops[*member].bytes.each != NULL;
    double *each = take_values(&op->bytes, differs, from->ranks, &b->to->arena);
    RH_EACH (member, all->members) {
        const rh_op *own = &from->ops[*member];
        op->capturable &= own->capturable || op->via == RH_VIA_MPI;
        op->bytes.all += own->bytes.all;
        for (int rank = 0; each && rank < from->ranks; rank++)
            each[rank] += rh_on_rank(own->bytes, rank);
        RH_TRY(take_dependences(b, b->to->op_count - 1, *member, last_member(all)));
    }
    return true;
}

static bool add_fused_wait(const builder *b, const bucket *all, int parent) {
    rh_op *op = rh_graph_add_op(b->to, all->wait, RH_OP_WAIT, parent, b->error);
    RH_TRY(op);
    op->subject = all->name;
    op->on = b->from->ops[last_member(all)].on;
    op->after_where_present = b->from->restricted_count > 0;
    rh_op_list *waits = &op->derived.sources;
    RH_EACH (member, all->members) {
        int wait = rh_only_wait(b->from, *member);
        if (wait == RH_NONE) continue;
        (void)RH_APPEND(&b->to->arena, waits->items, waits->count, wait);
        RH_TRY(take_dependences(b, b->to->op_count - 1, wait, all->last));
    }
    return true;
}

static bool add_op(const builder *b, int index, int parent) {
    const rh_op *whole = &b->from->ops[index];
    const bucket *all = bucket_of(b, index);
    if (all && index == last_member(all)) RH_TRY(add_fused(b, all, parent));
    if (all && all->wait && index == all->last) RH_TRY(add_fused_wait(b, all, parent));
    if (all || !leaves_something(b, index)) return true;
    int added = b->to->op_count;
    rh_op *op = add_like(b, index, whole->name, parent);
    RH_TRY(op && take_dependences(b, added, index, index));
    rh_cuts cuts = cuts_of(b, index);
    if (part_count(cuts) > 1) {
        op->kind = RH_OP_GROUP;
        op->subject = NULL;
        op->memory = RH_HOST;
        op->via = RH_VIA_MPI;
        op->pieces = 1;
        for (int i = 0; i < part_count(cuts); i++)
            RH_TRY(add_part(b, index, part_at(cuts, i), added));
    }
    for (int member = index + 1; member < whole->end; member = b->from->ops[member].end)
        RH_TRY(add_op(b, member, added));
    return !b->layout->ops[index].is_rotated || add_posts_ahead(b, index, parent);
}

static void name_bucket(const builder *b, bucket *all) {
    const rh_op *ops = b->from->ops;
    all->name = rh_arena_format(&b->to->arena, "%.90s%s%.90s", ops[all->members.items[0]].name,
                                all->members.count > 2 ? "+...+" : "+", ops[last_member(all)].name);
    RH_EACH (member, all->members)
        if (ops[*member].has_wait && all->name && !all->wait)
            all->wait = rh_arena_format(&b->to->arena, "%s/wait", all->name);
}

static void gather_buckets(const builder *b) {
    for (int op = 0; op < b->from->declared_count; op++) {
        if (!bucket_of(b, op)) continue;
        bucket *all = &b->buckets[b->layout->ops[op].bucket];
        all->last = op;
        if (!rh_op_is_wait(&b->from->ops[op]))
            (void)RH_APPEND(&b->to->arena, all->members.items, all->members.count, op);
    }
    for (int op = 0; op < b->from->declared_count; op++)
        if (b->buckets[op].members.count) name_bucket(b, &b->buckets[op]);
}

bool rh_layout_build(const rh_layout_marks *layout, rh_graph *rewritten, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    const rh_graph *from = layout->graph;
    builder b = {layout, from, rewritten, RH_NEW(&scratch, bucket, from->op_count), error};
    RH_TRY(rh_arena_ok(&scratch, error));
    rewritten->name = from->name;
    rewritten->ranks = from->ranks;
    rewritten->runs_ahead = from->runs_ahead;
    rewritten->baseline = from->baseline;
    rewritten->restricted_count = from->restricted_count;
    rewritten->origin = from->origin;
    rewritten->node = from->node;
    rewritten->is_mpi_gpu_aware = from->is_mpi_gpu_aware;
    rewritten->is_rewritten = true;
    for (int i = 0; i < from->channel_count; i++)
        (void)RH_APPEND(&rewritten->arena, rewritten->channels, rewritten->channel_count,
                        from->channels[i]);
    gather_buckets(&b);
    RH_TRY(rh_arena_ok(&rewritten->arena, error));
    for (int op = 0; op < from->declared_count; op = from->ops[op].end)
        RH_TRY(add_op(&b, op, RH_NONE));
    return rh_arena_ok(&rewritten->arena, error);
}
