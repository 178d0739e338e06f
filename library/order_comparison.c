/* Runs the described order as a reference, and compares other schedules with it. */
#include "library/order_comparison.h"

#include "model/schedule/serial.h"
#include "mpi/datatypes.h"
#include "runtime/execute/execute.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static void hide(const rh_order_comparison *c) {
    rh_array_vary(c->state->step, c->hidden, c->state->scratch, RH_MOST_CHECKED_STEPS);
}

static void reveal(const rh_order_comparison *c) {
    rh_array_unpack(c->state->step, c->hidden, c->row.packed);
}

static void reveal_to_host(void *context, const rh_instruction *instruction, bool after) {
    const rh_order_comparison *c = context;
    if (c->hidden && (instruction->action == RH_DO_RUN || instruction->action == RH_DO_POST))
        (after ? hide : reveal)(c);
}

static void prepare(void *context, int number) {
    rh_order_comparison *c = context;
    c->number = number;
    if (number == 0) rh_state_restore(c->state);
    if (c->variation >= RH_VARY_STATE) rh_state_vary(c->state, number);
    if (c->mode == RH_PROBING && number == 2) rh_state_capture(c->state, &c->expected[0]);
    if (!c->hidden) return;
    rh_array_pack(c->state->step, c->hidden, c->row.packed);
    hide(c);
}

static void between(void *context, int number) {
    const rh_order_comparison *c = context;
    for (int i = 0; c->variation >= RH_VARY_STATE && i < c->state->array_count; i++)
        if (c->is_host_input[i])
            rh_array_vary(c->state->step, &c->state->arrays[i], c->state->scratch, number);
}

static void keep(void *context) {
    rh_order_comparison *c = context;
    rh_state_capture(c->state, &c->row);
}

static void compare_kept(void *context, rh_error *difference) {
    const rh_order_comparison *c = context;
    rh_state_matches(c->state, &c->row, c->repeats_closely ? c->state->saved : NULL, difference);
}

static void on_arrival(void *context, int op) {
    const rh_order_comparison *c = context;
    for (int i = 0;
         c->variation == RH_VARY_MESSAGES_TOO && !c->rewritten && i < c->arrivals[op].count; i++)
        rh_array_vary(c->state->step, &c->arrivals[op].items[i], c->state->scratch, c->number);
}

static void compare(void *context, int number, rh_check *check) {
    rh_order_comparison *c = context;
    rh_state_copy *expected = &c->expected[number];
    rh_error later;
    rh_error *fault = check->fault.status == RH_OK ? &check->fault : &later;
    const char *earlier = number ? expected[-1].packed : c->state->saved;
    if (c->hidden) reveal(c);
    if (c->mode == RH_REPEATING)
        c->repeats_closely &= rh_state_matches(c->state, expected, earlier, &later);
    if (c->mode == RH_REPLACING) rh_state_matches(c->state, expected, NULL, fault);
    if (c->mode == RH_COMPARING || c->mode == RH_REPEATING) {
        rh_state_matches(c->state, expected, c->compares_closely ? earlier : NULL, fault);
        return;
    }
    rh_state_capture(c->state, expected);
    if (!isfinite(expected->digest))
        RH_FAIL(fault, "the digest is %g, with which nothing can be compared", expected->digest);
}

static bool run_plainly(rh_order_comparison *c, const rh_schedule *schedule, rh_reference_mode mode,
                        rh_error *fault) {
    rh_check check = {0};
    c->mode = mode;
    bool ok = rh_check_plainly(&c->instance, schedule, &check);
    c->mode = RH_COMPARING;
    *fault = check.fault;
    return ok;
}

static bool run_reference(rh_order_comparison *c, rh_reference_mode mode, rh_error *fault) {
    return run_plainly(c, c->reference, mode, fault);
}

static bool is_cut(const rh_schedule *schedule) {
    for (int place = 0; place < schedule->length; place++)
        if (schedule->order[place].pieces > 1) return true;
    return false;
}

static void choose_like(const rh_schedule *schedule, const rh_graph *graph,
                        rh_selection *described) {
    if (!schedule->rewritten) {
        rh_schedule_choose(schedule, described);
        return;
    }
    rh_selection_reset(described);
    for (int place = 0; place < schedule->length; place++)
        RH_EACH (source, graph->ops[schedule->order[place].op].derived.sources)
            rh_selection_include(described, *source);
}

/* Has the schedule's own ops, in their described order, give the expected results. Returns false,
 * with those spoilt, if they are not the reference's. */
static bool replace_by_rewritten(rh_order_comparison *c, const rh_schedule *schedule) {
    rh_step *step = c->state->step;
    rh_form *before = step->form;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_reorderer orders = {0};
    bool ok = rh_step_agree(step, rh_step_use_graph(step, rh_step_graph_of(step, schedule))) &&
              rh_reorderer_init(&orders, step, &arena);
    if (ok) rh_schedule_choose(schedule, &orders.ordering.selection);
    ok = ok && rh_reorder_finish(&orders) &&
         run_plainly(c, orders.schedule, RH_REPLACING, &(rh_error){0});
    rh_step_switch(step, before);
    return ok;
}

/* A reference that fails will fail again as the schedule that is checked, or in the search for the
 * cause. */
static void record_like(rh_order_comparison *c, const rh_schedule *schedule) {
    choose_like(schedule, rh_step_graph_of(c->state->step, schedule),
                &c->orders.ordering.selection);
    if (!rh_reorder_finish(&c->orders) || (c->rewritten == schedule->rewritten &&
                                           rh_schedule_equal(c->orders.schedule, c->reference)))
        return;
    c->rewritten = schedule->rewritten;
    rh_schedule_copy(c->reference, c->orders.schedule);
    run_reference(c, RH_RECORDING, &(rh_error){0});
    c->rounds_alike = !c->rewritten;
    if (c->rounds_alike || !c->repeats_closely) return;
    c->rounds_alike = replace_by_rewritten(c, schedule);
    if (!c->rounds_alike) run_reference(c, RH_RECORDING, &(rh_error){0});
}

static void expect(void *context, const rh_schedule *schedule) {
    rh_order_comparison *c = context;
    if (!c->keeps_baseline) record_like(c, schedule);
    c->compares_closely =
        c->repeats_closely && c->rounds_alike && !c->keeps_baseline && !is_cut(schedule);
}

static rh_array_list list_arrivals(rh_state *state, int index) {
    const rh_step *step = state->step;
    const rh_op *op = &step->graph->ops[index];
    const rh_body *body = &step->bodies[index];
    const rh_buffer *buffers = rh_op_only_receives(op) ? body->buffers : body->incoming;
    int count = rh_op_only_receives(op) ? body->buffer_count : body->incoming_count;
    rh_buffer output = {body->collective.output, .type = body->collective.type};
    double bytes = rh_op_has_call(op) ? (double)rh_collective_written_bytes(body) : 0;
    if (bytes > 0 && bytes < INT_MAX && rh_type_is_dense(output.type)) {
        output.count = (int)(bytes / rh_payload_bytes(1, output.type));
        buffers = &output;
        count = 1;
    }
    rh_memory memory = rh_graph_stages(step->graph) ? RH_HOST : op->memory;
    rh_array_list arrivals = {RH_NEW(&state->arena, rh_array, count), 0};
    for (const rh_buffer *b = buffers; !state->arena.failed && count--; b++)
        if (rh_payload_bytes(b->count, b->type) <= INT_MAX / 2.0)
            arrivals.items[arrivals.count++] = rh_state_prepare_array(
                state, (rh_array){b->address, (size_t)b->count, b->type, .memory = memory});
    return arrivals;
}

static bool make_room(rh_order_comparison *c) {
    rh_step *step = c->state->step;
    rh_arena *arena = &c->state->arena;
    c->arrivals = RH_NEW(arena, rh_array_list, step->graph->op_count);
    bool has_rows = step->graph->runs_ahead;
    for (int op = 0; !arena->failed && op < step->graph->op_count; op++) {
        const rh_op *own = &step->graph->ops[op];
        has_rows |= rh_op_is_capturable(own) || rh_can_rotate(step->graph, op);
        if (rh_op_runs_on_rank(own, step->rank) && !rh_op_is_nccl(own))
            c->arrivals[op] = list_arrivals(c->state, op);
    }
    if (has_rows) c->row = rh_state_new_copy(c->state);
    c->is_host_input = RH_NEW(arena, bool, c->state->array_count);
    c->reference = rh_schedule_create(step->graph, arena);
    for (int i = 0; i < RH_MOST_CHECKED_STEPS; i++) c->expected[i] = rh_state_new_copy(c->state);
    return rh_reorderer_init(&c->orders, step, arena);
}

/* NaN in the reference would match NaN in any order. */
static bool stays_finite(rh_order_comparison *c) {
    size_t count = rh_state_count_not_finite(c->state, &c->expected[RH_MOST_CHECKED_STEPS - 1]);
    if (c->variation == RH_VARY_NOTHING) c->not_finite_count = count;
    return rh_on_all(c->state->step->comm, count <= c->not_finite_count);
}

/* A body may refuse data that were varied, or make NaN of them, and then less is. */
static bool run_varying_at_most(rh_order_comparison *c, rh_varied_data most, rh_reference_mode mode,
                                rh_error *error) {
    rh_step *step = c->state->step;
    rh_error fault;
    for (c->variation = most; !run_reference(c, mode, &fault) || !stays_finite(c); c->variation--) {
        RH_TRY(rh_step_report(step, error));
        if (c->variation > RH_VARY_NOTHING) continue;
        *error = fault;
        return rh_error_locate(error, "%s, in its described order", step->graph->name);
    }
    return true;
}

/* The two repeats begin 3 and 7 steps after the reference, so that no rotation of pointers that are
 * not named is back in its place for both. */
static bool repeats(rh_order_comparison *c, rh_error *fault) {
    rh_step *step = c->state->step;
    c->repeats_closely = true;
    RH_TRY(run_reference(c, RH_REPEATING, fault));
    rh_state_restore(c->state);
    rh_step_execute(step, rh_translate(step->translator, c->reference, step->rank));
    RH_TRY(rh_step_agree(step, rh_step_await_streams(step)));
    RH_TRY(run_reference(c, RH_REPEATING, fault));
    c->repeats_closely = rh_on_all(step->comm, c->repeats_closely);
    return true;
}

static void take_serial_baseline(rh_order_comparison *c) {
    rh_schedule_copy(c->reference, c->state->step->baseline);
    rh_schedule_make_serial(c->reference);
}

/* After the probe, which left the state before and after its last step. */
static void note_unchanged_arrays(rh_order_comparison *c) {
    size_t at = 0;
    for (int i = 0; i < c->state->array_count; at += c->state->arrays[i++].bytes) {
        const rh_array *array = &c->state->arrays[i];
        c->is_host_input[i] =
            c->state->step->graph->runs_ahead && array->memory == RH_HOST && array->bytes &&
            memcmp(c->expected[0].packed + at, c->expected[2].packed + at, array->bytes) == 0;
    }
}

/* Of those, an array is the host's alone if the results stay right while it is hidden from the
 * streams. */
static void find_host_inputs(rh_order_comparison *c) {
    rh_step *step = c->state->step;
    int most_arrays = (int)rh_largest(step->comm, c->state->array_count);
    c->compares_closely = c->repeats_closely;
    step->instruction_hook = (rh_instruction_hook){reveal_to_host, c};
    for (int i = 0; i < most_arrays; i++) {
        c->hidden = i < c->state->array_count && c->is_host_input[i] ? &c->state->arrays[i] : NULL;
        if (rh_on_all(step->comm, !c->hidden)) continue;
        bool is_right = run_reference(c, RH_COMPARING, &(rh_error){0});
        if (c->hidden) c->is_host_input[i] = is_right;
    }
    c->hidden = NULL;
    step->instruction_hook = (rh_instruction_hook){0};
}

bool rh_order_comparison_start(rh_order_comparison *c, rh_state *state, rh_error *error) {
    static const rh_workload program = {RH_WORKLOAD_VERSION, "program", .prepare = prepare,
                                        .check = compare};
    static const rh_reference described = {expect, on_arrival, between, keep, compare_kept};
    rh_step *step = state->step;
    *c = (rh_order_comparison){
        {&program, step, c, &described}, .state = state, .rounds_alike = true};
    if (!make_room(c)) return rh_step_report(step, error);
    take_serial_baseline(c);
    RH_TRY(run_varying_at_most(c, RH_VARY_NOTHING, RH_RECORDING, error));
    RH_TRY(run_varying_at_most(c, RH_VARY_STATE, RH_PROBING, error));
    c->is_sensitive = rh_state_is_new(state, &c->expected[2], &c->expected[1], &c->expected[0]);
    note_unchanged_arrays(c);
    RH_TRY(run_varying_at_most(c, RH_VARY_MESSAGES_TOO, RH_RECORDING, error));
    rh_error fault;
    if (repeats(c, &fault)) {
        find_host_inputs(c);
        return rh_step_report(step, error);
    }
    RH_TRY(rh_step_report(step, error));
    return RH_FAIL(error,
                   "%s: gave two results from one state, in its described order: %s\n  It changes "
                   "something that is not named by rh_step_state() or restored by the hooks, and "
                   "that the extra steps have now changed; or an op uses a message's buffer "
                   "between its post and its wait",
                   step->graph->name, fault.message);
}

bool rh_order_comparison_passes(rh_order_comparison *c, const rh_schedule *schedule,
                                rh_instructions program, rh_check *check) {
    if (!rh_check_results(&c->instance, schedule, program, 0, check)) return false;
    if (c->keeps_baseline || !is_cut(schedule)) return true;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_schedule *uncut = rh_arena_copy(&arena, schedule, 1, rh_schedule_size(schedule->length));
    RH_TRY(rh_step_agree_ready(c->state->step, &arena));
    for (int place = 0; place < schedule->length; place++) uncut->order[place].pieces = 1;
    return rh_check_order(&c->instance, uncut, check);
}

void rh_order_comparison_keep_baseline(rh_order_comparison *c) {
    c->keeps_baseline = true;
    if (c->variation > RH_VARY_STATE) c->variation = RH_VARY_STATE;
    take_serial_baseline(c);
    run_reference(c, RH_RECORDING, &(rh_error){0});
}
