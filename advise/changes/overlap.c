/* Changes that let work run while messages travel. */
#include "advise/changes/change.h"

#include <math.h>

enum { EXCHANGES = 1, COLLECTIVES, RECEIVES };

#define POLLS "the work calls MPI_Test every so often, about 32 times, so that MPI gets on"

/* The plain work that begins at `from` and goes on in that direction. Returns how many ops it has,
 * or 0 if it is all small. */
static int find_work(const rh_change_context *c, int from, int direction, rh_change_place *place) {
    int count = 0;
    double most_us = c->small_us;
    for (int i = from;
         i >= 0 && i < c->sketch->order.count && rh_is_plain_work(rh_op_in_order(c, i));
         i += direction) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        count++;
        if (op->is_independent || rh_sketch_longest_us(c->sketch, op) <= most_us) continue;
        most_us = rh_sketch_longest_us(c->sketch, op);
        place->work_label = op->label;
        place->next_label = op->next_label;
    }
    return place->work_label == RH_NONE ? 0 : count;
}

/* A wait for an earlier post ends another exchange, which has had its overlap. */
static bool is_own_wait(const rh_change_context *c, const rh_change_place *place, int at) {
    const rh_sketch_op *op = rh_op_in_order(c, at);
    for (int i = at - 1; op->kind == RH_OP_WAIT && i >= place->first; i--)
        if (c->sketch->order.items[i] == op->target) return true;
    return false;
}

/* One that is posted and waited for in one go. */
static bool find_whole_exchange(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(rh_find_exchange(c, place));
    int sends = 0, waits = 0;
    for (int i = place->first; i < place->end; i++) {
        sends += rh_op_in_order(c, i)->kind == RH_OP_SEND;
        waits += is_own_wait(c, place, i);
    }
    return sends && waits;
}

static bool is_blocking_call(const rh_change_context *c, int place) {
    const rh_sketch_op *op = rh_op_in_order(c, place);
    if (op->kind != RH_OP_COLLECTIVE || op->is_nccl || op->call == RH_BARRIER) return false;
    return !op->has_wait;
}

static bool find_calls(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(is_blocking_call(c, place->first));
    for (int i = place->first; i < c->sketch->order.count; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (rh_is_small_work(c, op)) continue;
        if (!is_blocking_call(c, i)) break;
        place->end = i + 1;
        rh_place_add_label(place, op->label);
        place->stake += 2 * rh_link_one_way_us(&c->machine->network, RH_HOST, op->bytes[0]);
    }
    return true;
}

/* Gives the blocking calls waits, and puts all waits last. Returns how many they are, and moves the
 * place's end. */
static int gather_waits(const rh_change_context *c, rh_change_place *place) {
    rh_sketch *sketch = c->sketch;
    int waits = 0;
    for (int i = place->first, left = place->end - place->first; left; left--) {
        int index = sketch->order.items[i];
        if (sketch->ops[index].kind == RH_OP_WAIT) {
            rh_order_move(sketch, i, place->end - 1);
            waits++;
            continue;
        }
        i++;
        int wait = sketch->ops[index].kind == RH_OP_COLLECTIVE
                       ? rh_sketch_add(sketch, RH_OP_WAIT, sketch->ops[index].label)
                       : RH_NONE;
        if (wait == RH_NONE) continue;
        sketch->ops[wait].target = index;
        sketch->ops[wait].on = sketch->ops[index].on;
        sketch->ops[index].has_wait = true;
        rh_order_insert(sketch, place->end, wait);
        place->end += !sketch->arena.failed;
        waits += !sketch->arena.failed;
    }
    return waits;
}

/* Puts the independent part of `count` ops of work, from `from` on, before the place's waits. */
static int overlap(const rh_change_context *c, const rh_change_place *found, bool is_before) {
    rh_sketch *sketch = c->sketch;
    rh_change_place place = *found, work = {.work_label = RH_NONE};
    int waits = gather_waits(c, &place);
    int count = find_work(c, is_before ? place.first - 1 : place.end, is_before ? -1 : 1, &work);
    for (int i = 0; i < count && !sketch->arena.failed; i++) {
        int op = sketch->order.items[is_before ? place.first - count + i : place.end + i];
        if (rh_is_small_work(c, &sketch->ops[op]) || sketch->ops[op].is_independent) continue;
        int part = rh_split_op(sketch, op, c->part);
        if (part != RH_NONE) sketch->ops[part].pieces = RH_POLLED_PIECES;
        rh_order_insert(sketch, place.end++ - waits, part);
    }
    /* So that the next such place is not taken for a part of this one. */
    for (int i = 0; !is_before && i < count && !sketch->arena.failed; i++)
        rh_op_in_order(c, place.end + i)->is_rest = true;
    return place.end;
}

static int overlap_after(const rh_change_context *c, const rh_change_place *place) {
    return overlap(c, place, false);
}
static int overlap_before(const rh_change_context *c, const rh_change_place *place) {
    return overlap(c, place, true);
}

static bool find_exchange_after(const rh_change_context *c, rh_change_place *place) {
    return find_whole_exchange(c, place) && find_work(c, place->end, 1, place);
}

static bool find_exchange_before(const rh_change_context *c, rh_change_place *place) {
    return find_whole_exchange(c, place) && find_work(c, place->first - 1, -1, place);
}

static bool find_calls_after(const rh_change_context *c, rh_change_place *place) {
    return find_calls(c, place) && find_work(c, place->end, 1, place);
}

static bool find_calls_before(const rh_change_context *c, rh_change_place *place) {
    return find_calls(c, place) && find_work(c, place->first - 1, -1, place);
}

#define NOT_RELAYED "no message of the exchange carries what another has brought; " POLLS

const rh_change rh_overlap_exchange = {
    "overlap_exchange",
    "overlap this exchange with the work after it",
    {"the work that runs meanwhile needs none of the messages", NOT_RELAYED},
    EXCHANGES,
    true,
    .find = find_exchange_after,
    overlap_after};
const rh_change rh_overlap_exchange_before = {
    "overlap_exchange",
    "start this exchange sooner, and overlap it with the work before it",
    {"what is sent can be computed first, and the rest does not touch it", NOT_RELAYED},
    EXCHANGES,
    true,
    .find = find_exchange_before,
    overlap_before};
const rh_change rh_overlap_collective = {
    "overlap_collective",
    "make this collective non-blocking, and overlap it with the work after it",
    {"the work that runs meanwhile does not need its result", POLLS},
    COLLECTIVES,
    true,
    .find = find_calls_after,
    overlap_after};
const rh_change rh_overlap_collective_before = {
    "overlap_collective",
    "start this collective sooner, and overlap it with the work before it",
    {"its input can be computed first, and the rest does not touch it", POLLS},
    COLLECTIVES,
    true,
    .find = find_calls_before,
    overlap_before};

static bool find_serial_exchange(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(find_whole_exchange(c, place));
    bool has_waited = false;
    for (int i = place->first; i < place->end; i++) {
        rh_op_kind kind = rh_op_in_order(c, i)->kind;
        if (has_waited && (kind == RH_OP_SEND || kind == RH_OP_RECV)) return true;
        has_waited |= is_own_wait(c, place, i);
    }
    return false;
}

static int post_together(const rh_change_context *c, const rh_change_place *found) {
    rh_change_place place = *found;
    gather_waits(c, &place);
    return place.end;
}

const rh_change rh_post_together = {
    "post_together",
    "post all these messages with MPI_Irecv and MPI_Isend, and then wait once",
    {"no message carries what another of them has brought, and each has a buffer of its own"},
    .find = find_serial_exchange,
    post_together};

static bool share_a_rank(const rh_change_context *c, const rh_sketch_op *a, const rh_sketch_op *b) {
    for (int rank = 0; rank < c->sketch->run->ranks; rank++)
        if (a->on[rank] && b->on[rank]) return true;
    return false;
}

/* The nearest work before a receive on its ranks, within its step or the one before. */
static int work_before(const rh_change_context *c, int place) {
    const rh_sketch_op *receive = rh_op_in_order(c, place);
    for (int i = place - 1; i >= 0; i--) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (op->kind == RH_OP_CPU && share_a_rank(c, op, receive) &&
            rh_sketch_longest_us(c->sketch, op) > c->small_us)
            return i;
        if (op->step < receive->step - 1) break;
    }
    return RH_NONE;
}

static bool find_late_receive(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    RH_TRY(op->kind == RH_OP_RECV && !op->is_nccl);
    int work = work_before(c, place->first);
    RH_TRY(work != RH_NONE);
    rh_place_add_label(place, op->label);
    place->work_label = rh_op_in_order(c, work)->label;
    place->next_label = rh_op_in_order(c, work)->next_label;
    place->stake = rh_link_one_way_us(&c->machine->network, RH_HOST,
                                      c->sketch->channels[op->channel].messages->bytes);
    return true;
}

/* It also goes ahead of the calls just before that work, but not past the end of one like itself.
 */
static int move_receive(const rh_change_context *c, const rh_change_place *place, bool polls) {
    int work = work_before(c, place->first), to = work,
        label = rh_op_in_order(c, place->first)->label;
    if (polls) rh_op_in_order(c, work)->pieces = RH_POLLED_PIECES;
    for (; to > 0; to--) {
        const rh_sketch_op *op = rh_op_in_order(c, to - 1);
        const rh_sketch_op *posted = op->kind == RH_OP_WAIT ? &c->sketch->ops[op->target] : op;
        if (posted->label == label && posted->kind == RH_OP_RECV) break;
        if (!rh_is_message_op(op) && !rh_is_small_work(c, op)) break;
    }
    rh_order_move(c->sketch, place->first, to);
    return place->end;
}

static int receive_earlier(const rh_change_context *c, const rh_change_place *place) {
    return move_receive(c, place, false);
}
static int receive_and_poll(const rh_change_context *c, const rh_change_place *place) {
    return move_receive(c, place, true);
}

#define FREE_BUFFER "the work does not use the buffer of the receive"

const rh_change rh_receive_earlier = {"receive_earlier",
                                      "post this receive before the work that precedes it",
                                      {FREE_BUFFER},
                                      RECEIVES,
                                      .find = find_late_receive,
                                      receive_earlier};
const rh_change rh_receive_earlier_and_poll = {
    "receive_earlier",
    "post this receive before the work that precedes it, and poll it meanwhile",
    {FREE_BUFFER, POLLS},
    RECEIVES,
    .find = find_late_receive,
    receive_and_poll};

/* Work between a post and its wait, in which MPI is hardly called. Ranks with other neighbours
 * come to the same work from other lines, so it goes by the requests of all ranks. */
static bool find_unpolled_work(const rh_change_context *c, rh_change_place *place) {
    enum { MOST_AHEAD = 256 };
    const rh_sketch_op *work = rh_op_in_order(c, place->first);
    RH_TRY(rh_is_plain_work(work) && !rh_is_small_work(c, work) &&
           work->pieces < RH_POLLED_PIECES / 4);
    bool has_request = false;
    for (int i = place->first + 1; i < c->sketch->order.count && i < place->first + MOST_AHEAD;
         i++) {
        const rh_sketch_op *wait = rh_op_in_order(c, i);
        if (wait->step > work->step + 1) break;
        for (int j = place->first - 1;
             wait->kind == RH_OP_WAIT && j >= 0 && j > place->first - MOST_AHEAD; j--) {
            if (c->sketch->order.items[j] != wait->target) continue;
            rh_place_add_label(place, rh_op_in_order(c, j)->label);
            rh_place_add_label(place, wait->label);
            has_request |= share_a_rank(c, work, wait);
        }
    }
    place->work_label = work->label;
    place->next_label = work->next_label;
    place->stake = rh_sketch_longest_us(c->sketch, work) / 2;
    return has_request;
}

static int add_polls(const rh_change_context *c, const rh_change_place *place) {
    rh_op_in_order(c, place->first)->pieces = RH_POLLED_PIECES;
    return place->end;
}

const rh_change rh_add_polls = {
    "poll",
    "call MPI_Test during the work between these posts and their wait",
    {"the work can be cut into about 32 pieces, with a poll after each"},
    .find = find_unpolled_work,
    add_polls};
