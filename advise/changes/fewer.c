/* Changes that make fewer calls: merged messages and reductions, and no barrier. */
#include "advise/changes/change.h"

static bool find_barrier(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    RH_TRY(op->kind == RH_OP_COLLECTIVE && op->call == RH_BARRIER && !op->has_wait);
    rh_place_add_label(place, op->label);
    /* What it costs is mostly the waiting for whoever is late. */
    place->stake = 10 * c->small_us + rh_link_one_way_us(&c->machine->network, RH_HOST, 0);
    return true;
}

static int drop(const rh_change_context *c, const rh_change_place *place) {
    rh_order_remove(c->sketch, place->first);
    return place->first;
}

const rh_change rh_drop_barrier = {
    "drop_barrier",
    "drop this barrier",
    {"nothing counts on it: no file, shared memory, one-sided call or receive from any source"},
    .find = find_barrier,
    drop};

static bool find_repeated_pairs(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(rh_find_exchange(c, place));
    rh_index_map seen = {0};
    bool repeats = false;
    for (int i = place->first; i < place->end && !repeats; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        const rh_sketch_channel *channel =
            op->kind == RH_OP_SEND ? &c->sketch->channels[op->channel] : NULL;
        for (int m = 0; channel && m < channel->message_count; m++)
            repeats |= ++*rh_index_map_at(&seen, (uint64_t)channel->messages[m].from << 32 |
                                                     (uint32_t)channel->messages[m].to) > 0;
    }
    c->sketch->arena.failed |= !rh_index_map_free(&seen);
    return repeats;
}

static int merge_messages(const rh_change_context *c, const rh_change_place *place) {
    rh_join_channels(c, place, true);
    return rh_order_close_up(c->sketch, place->end);
}

const rh_change rh_merge_messages = {"merge_messages",
                                     "merge these messages into one for each peer",
                                     {"no message carries what another of them has brought",
                                      "packing them together costs nothing more"},
                                     .find = find_repeated_pairs,
                                     merge_messages};

static bool are_mergeable(const rh_change_context *c, const rh_sketch_op *a,
                          const rh_sketch_op *b) {
    size_t ranks = (size_t)c->sketch->run->ranks;
    return b->kind == RH_OP_COLLECTIVE && !b->has_wait && !b->is_nccl && a->call == b->call &&
           a->root == b->root && memcmp(a->on, b->on, ranks) == 0 && !a->team == !b->team &&
           (!a->team ||
            memcmp((const char *)a->team, (const char *)b->team, ranks * sizeof(double)) == 0);
}

/* Across work that is more than small, only calls from other lines of the same step. */
static bool find_reductions(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *first = rh_op_in_order(c, place->first);
    RH_TRY(are_mergeable(c, first, first) && first->call != RH_BARRIER);
    rh_place_add_label(place, first->label);
    bool has_worked = false;
    for (int i = place->first + 1; i < c->sketch->order.count; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        has_worked |= rh_is_plain_work(op) && !rh_is_small_work(c, op);
        if (rh_is_plain_work(op)) continue;
        if (!are_mergeable(c, first, op) ||
            (has_worked && (op->step != first->step || op->label == first->label)))
            break;
        place->end = i + 1;
        place->stake += 2 * rh_link_one_way_us(&c->machine->network, RH_HOST, 0);
        rh_place_add_label(place, op->label);
    }
    return place->end > place->first + 1;
}

static int merge_reductions(const rh_change_context *c, const rh_change_place *place) {
    rh_sketch *sketch = c->sketch;
    double *bytes = RH_NEW(&sketch->arena, double, sketch->run->ranks);
    for (int i = place->first; bytes && i < place->end; i++) {
        rh_sketch_op *op = rh_op_in_order(c, i);
        if (op->kind != RH_OP_COLLECTIVE) continue;
        for (int rank = 0; rank < sketch->run->ranks; rank++) bytes[rank] += op->bytes[rank];
        if (i == place->end - 1)
            op->bytes = bytes;
        else
            sketch->order.items[i] = RH_NONE;
    }
    return rh_order_close_up(sketch, place->end);
}

const rh_change rh_merge_reductions = {
    "merge_collectives",
    "merge these collective calls into one",
    {"neither they nor the work between them need each other's results",
     "reductions among them have one type and operator"},
    .find = find_reductions,
    merge_reductions};
