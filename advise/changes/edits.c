/* The tests and edits of a sketch that the changes are made of. */
#include "advise/changes/change.h"

void rh_place_add_label(rh_change_place *place, int label) {
    int at = 0;
    while (at < place->label_count && place->labels[at] < label) at++;
    if (at == RH_MOST_PLACE_LABELS || (at < place->label_count && place->labels[at] == label))
        return;
    place->label_count += place->label_count < RH_MOST_PLACE_LABELS;
    memmove(place->labels + at + 1, place->labels + at,
            (size_t)(place->label_count - 1 - at) * sizeof(int));
    place->labels[at] = label;
}

bool rh_is_plain_work(const rh_sketch_op *op) { return op->kind == RH_OP_CPU && !op->synchronises; }

bool rh_is_small_work(const rh_change_context *c, const rh_sketch_op *op) {
    return rh_is_plain_work(op) && !op->is_rest &&
           rh_sketch_longest_us(c->sketch, op) <= c->small_us;
}

bool rh_is_message_op(const rh_sketch_op *op) { return op->channel != RH_NONE && !op->is_nccl; }

/* After a wait, a post from another function begins another exchange. */
static bool begins_another(const rh_change_context *c, const rh_sketch_op *last,
                           const rh_sketch_op *op) {
    const rh_run *run = c->sketch->run;
    int from = run->labels[last->label].site, to = run->labels[op->label].site;
    return last->kind == RH_OP_WAIT && op->kind != RH_OP_WAIT && from != RH_ABSENT &&
           to != RH_ABSENT &&
           strcmp(run->trace->sites[from].function, run->trace->sites[to].function) != 0;
}

bool rh_find_exchange(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(rh_is_message_op(rh_op_in_order(c, place->first)));
    int before = place->first - 1;
    while (before >= 0 && rh_is_small_work(c, rh_op_in_order(c, before))) before--;
    RH_TRY(before < 0 || !rh_is_message_op(rh_op_in_order(c, before)) ||
           begins_another(c, rh_op_in_order(c, before), rh_op_in_order(c, place->first)));
    for (int i = place->first; i < c->sketch->order.count; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (rh_is_small_work(c, op)) continue;
        if (!rh_is_message_op(op) || begins_another(c, rh_op_in_order(c, place->end - 1), op))
            break;
        place->end = i + 1;
        rh_place_add_label(place, op->label);
        const rh_sketch_channel *channel = &c->sketch->channels[op->channel];
        for (int m = 0; op->kind == RH_OP_SEND && m < channel->message_count; m++)
            place->stake +=
                rh_link_one_way_us(&c->machine->network, RH_HOST, channel->messages[m].bytes) /
                c->sketch->run->ranks;
    }
    return true;
}

void rh_order_move(rh_sketch *sketch, int from, int to) {
    int *order = sketch->order.items, op = order[from];
    if (from < to) memmove(order + from, order + from + 1, (size_t)(to - from) * sizeof *order);
    if (from > to) memmove(order + to + 1, order + to, (size_t)(from - to) * sizeof *order);
    order[to] = op;
}

void rh_order_insert(rh_sketch *sketch, int place, int op) {
    if (op != RH_NONE && RH_APPEND(&sketch->arena, sketch->order.items, sketch->order.count, op))
        rh_order_move(sketch, sketch->order.count - 1, place);
}

void rh_order_remove(rh_sketch *sketch, int place) {
    rh_order_move(sketch, place, sketch->order.count - 1);
    sketch->order.count--;
}

int rh_order_close_up(rh_sketch *sketch, int place) {
    int kept = 0, moved = place;
    for (int i = 0; i < sketch->order.count; i++) {
        if (sketch->order.items[i] != RH_NONE)
            sketch->order.items[kept++] = sketch->order.items[i];
        else if (i < place)
            moved--;
    }
    sketch->order.count = kept;
    return moved;
}

int rh_split_op(rh_sketch *sketch, int op, double part) {
    int ranks = sketch->run->ranks, added = rh_sketch_add(sketch, sketch->ops[op].kind, 0);
    double *rest_us = RH_NEW(&sketch->arena, double, ranks);
    if (sketch->arena.failed) return RH_NONE;
    double *part_us = sketch->ops[added].time_us;
    for (int rank = 0; rank < ranks; rank++) {
        part_us[rank] = part * sketch->ops[op].time_us[rank];
        rest_us[rank] = sketch->ops[op].time_us[rank] - part_us[rank];
    }
    sketch->ops[added] = sketch->ops[op];
    sketch->ops[added].time_us = part_us;
    sketch->ops[added].is_independent = true;
    sketch->ops[op].time_us = rest_us;
    return added;
}

static void add_messages(rh_sketch *sketch, rh_sketch_channel *joined,
                         const rh_sketch_channel *more, rh_index_map *known) {
    for (const rh_message *m = more->messages; m < more->messages + more->message_count; m++) {
        int *index = known ? rh_index_map_at(known, (uint64_t)m->from << 32 | (uint32_t)m->to)
                           : &(int){RH_NONE};
        if (*index != RH_NONE && joined->messages)
            joined->messages[*index].bytes += m->bytes;
        else if (RH_APPEND(&sketch->arena, joined->messages, joined->message_count, *m))
            *index = joined->message_count - 1;
    }
}

/* Puts the joined channel's ops in place of the outermost of the marked channels'. */
static void replace_ends(rh_sketch *sketch, const bool *is_joined, int index) {
    rh_sketch_channel *joined = &sketch->channels[index];
    int places[RH_MESSAGE_ENDS] = {RH_NONE, RH_NONE, RH_NONE, RH_NONE}, ranks = sketch->run->ranks;
    for (int i = 0; i < sketch->order.count; i++) {
        int op = sketch->order.items[i], end = 0;
        if (op == RH_NONE || sketch->ops[op].channel == RH_NONE ||
            !is_joined[sketch->ops[op].channel])
            continue;
        while (end < RH_MESSAGE_ENDS - 1 &&
               sketch->channels[sketch->ops[op].channel].ops[end] != op)
            end++;
        if (end != RH_POST_RECEIVE || places[end] == RH_NONE)
            places[end] = i, joined->ops[end] = op;
        sketch->order.items[i] = RH_NONE;
    }
    for (int end = 0; end < RH_MESSAGE_ENDS; end++) {
        rh_sketch_op *op = &sketch->ops[joined->ops[end]];
        bool *on = RH_NEW(&sketch->arena, bool, ranks);
        for (int m = 0; on && m < joined->message_count; m++)
            on[end % 2 ? joined->messages[m].from : joined->messages[m].to] = true;
        if (on) op->on = on;
        op->channel = index;
        if (end >= 2) op->target = joined->ops[end - 2];
        sketch->order.items[places[end]] = joined->ops[end];
    }
}

int rh_join_channels(const rh_change_context *c, const rh_change_place *place, bool sums) {
    rh_sketch *sketch = c->sketch;
    bool *is_joined = RH_NEW(&sketch->arena, bool, sketch->channel_count);
    rh_sketch_channel joined = {0};
    rh_index_map known = {0};
    for (int i = place->first; is_joined && i < place->end; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (op->kind != RH_OP_SEND) continue;
        is_joined[op->channel] = true;
        add_messages(sketch, &joined, &sketch->channels[op->channel], sums ? &known : NULL);
    }
    sketch->arena.failed |= !rh_index_map_free(&known);
    if (sketch->arena.failed || !joined.message_count ||
        !RH_APPEND(&sketch->arena, sketch->channels, sketch->channel_count, joined))
        return RH_NONE;
    replace_ends(sketch, is_joined, sketch->channel_count - 1);
    return sketch->channel_count - 1;
}
