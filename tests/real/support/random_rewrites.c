/* Draws structures. */
#include "tests/real/support/random_rewrites.h"

enum { MOST_DRAWS = 20, MOST_CHUNKS = 7 };

static int up_to(int most, rh_random *random) { return 1 + rh_random_below(random, most); }

static void draw_for_op(const rh_graph *graph, int op, rh_structure *structure, rh_random *random,
                        rh_arena *arena) {
    int chunks = graph->ops[op].chunks;
    if (chunks > 1)
        rh_structure_add(structure,
                         (rh_rewrite){RH_CHUNK, op,
                                      up_to(chunks < MOST_CHUNKS ? chunks : MOST_CHUNKS, random),
                                      0},
                         arena);
    if (rh_can_rotate(graph, op))
        rh_structure_add(structure, (rh_rewrite){RH_ROTATE, op, rh_random_below(random, 2), 0},
                         arena);
    if (!graph->ops[op].fuse) return;
    int bucket = op;
    for (const rh_rewrite *r = structure->items; r < structure->items + structure->count; r++)
        if (r->kind == RH_FUSE && rh_can_fuse(graph, r->subject, op) && rh_random_below(random, 2))
            bucket = r->number;
    rh_structure_add(structure, (rh_rewrite){RH_FUSE, op, bucket, 0}, arena);
}

const rh_graph *draw_rewritten(const rh_graph *described, rh_random *random) {
    for (int draw = 0; draw < MOST_DRAWS; draw++) {
        RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
        rh_structure structure = {0};
        for (int op = 0; op < described->declared_count; op++)
            draw_for_op(described, op, &structure, random, &arena);
        for (int channel = 0; channel < described->channel_count; channel++) {
            rh_split_limits limits = rh_split_limits_of(described, channel);
            if (!limits.neighbours || rh_random_below(random, described->channel_count) > 1)
                continue;
            int bundles =
                up_to(limits.neighbours < MOST_CHUNKS ? limits.neighbours : MOST_CHUNKS, random);
            rh_structure_add(
                &structure,
                (rh_rewrite){RH_SPLIT, channel, bundles, up_to(limits.has_pieces ? 3 : 1, random)},
                &arena);
        }
        rh_structure_tidy(&structure);
        const rh_graph *graph = rh_graph_keep_rewritten(described, structure, &(rh_error){0});
        if (graph && graph != described) return graph;
    }
    return described;
}
