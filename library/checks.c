/* Decides which orders may run, by checking the description or single schedules in extra steps. */
#include "library/library.h"
#include "library/order_comparison.h"
#include "model/graph/findings.h"
#include "model/rewrites/rewrites.h"

static const double CHECK_S = 60;

static bool has_choice(const rh_graph *graph) {
    for (int op = 0; op < graph->declared_count; op++)
        if (rh_op_picks_one(&graph->ops[op])) return true;
    return false;
}

/* Adds the cause to the error's message, and goes back to the described order for good. Returns
 * false. */
static bool fall_back(rh_step *step, rh_fault_cause cause, rh_error *error) {
    rh_tuner_compile_described(step);
    RH_TRY(rh_step_report(step, error));
    rh_error_append(error, "\n  ");
    rh_cause_explain(cause, step->graph, error);
    step->graph->findings.checked = 0;
    step->tuner->fault = *error;
    rh_tuner_use(step->tuner, step->tuner->described);
    return false;
}

static bool try_orders(rh_order_comparison *c, rh_dependence_scope scope, bool *is_complete,
                       rh_error *error) {
    rh_step *step = c->instance.step;
    rh_dependence_findings result = rh_check_dependences(&c->instance, scope, CHECK_S);
    *is_complete &= result.is_complete;
    if (!rh_cause_is_found(result.cause)) return rh_step_report(step, error);
    RH_FAIL(error, "%s: a legal schedule gave a wrong result", step->graph->name);
    return fall_back(step, result.cause, error);
}

bool rh_tuner_verify_description(rh_state *state, rh_error *error) {
    rh_graph *graph = state->step->graph;
    rh_order_comparison c;
    bool is_complete = true;
    graph->findings.checked = 0;
    RH_TRY(rh_order_comparison_start(&c, state, error));
    RH_TRY(try_orders(&c, RH_ALL_ORDERS, &is_complete, error));
    if (has_choice(graph)) {
        rh_order_comparison_keep_baseline(&c);
        RH_TRY(try_orders(&c, RH_DESCRIBED_ORDERS, &is_complete, error));
    }
    /* Data that could not be varied speak for this run alone. */
    if (is_complete && c.is_sensitive && c.variation != RH_VARY_NOTHING)
        graph->findings.checked = rh_graph_fingerprint(graph);
    return true;
}

static bool try_each(rh_order_comparison *c, rh_runnable *const *runnables, int count,
                     rh_error *error) {
    rh_step *step = c->instance.step;
    for (int i = 0; i < count; i++) {
        const rh_runnable *r = runnables[i];
        rh_check check = {0};
        if (rh_order_comparison_passes(c, r->schedule, r->program, &check)) continue;
        RH_TRY(rh_step_report(step, error));
        rh_fault_cause cause = rh_find_cause(&c->instance, r->schedule);
        *error = check.fault;
        if (count > 1)
            rh_error_locate(error, "%s: candidate %d gave a wrong result", step->graph->name, i);
        else
            rh_error_locate(error, "%s: the schedule gave a wrong result", step->graph->name);
        return fall_back(step, cause, error);
    }
    return true;
}

static bool have_passed(rh_runnable *const *runnables, int count) {
    for (int i = 0; i < count; i++)
        if (runnables[i]->matches_needed) return false;
    return true;
}

static bool pass(rh_runnable *const *runnables, int count) {
    for (int i = 0; i < count; i++) {
        runnables[i]->is_allowed = true;
        runnables[i]->matches_needed = 0;
    }
    return true;
}

static bool check_online(rh_step *step, rh_runnable *const *runnables, int count, rh_error *error) {
    if (!have_passed(runnables, count)) {
        if (!rh_tuner_compile_described(step)) return rh_step_report(step, error);
        RH_TRY(rh_online_check_start(step, error));
    }
    for (int i = 0; i < count; i++) {
        rh_runnable *r = runnables[i];
        r->is_allowed = true;
        if (r->matches_needed && step->graph->runs_ahead)
            r->is_held_back = r->awaits_release = true;
    }
    return true;
}

/* Extra steps cannot show that the program changes a captured body's arguments between its own, or
 * swaps its arrays. Without a state to compare, that rests on the description. */
static bool pass_extra_steps(rh_step *step, rh_runnable *const *runnables, int count,
                             rh_error *error) {
    for (int i = 0; i < count; i++)
        if (!runnables[i]->captures_bodies && !step->graph->runs_ahead) pass(&runnables[i], 1);
    rh_error failure;
    if (check_online(step, runnables, count, &failure)) return true;
    if (failure.status == RH_INVALID) return pass(runnables, count);
    *error = failure;
    return false;
}

bool rh_tuner_verify_schedules(rh_state *state, rh_runnable *const *runnables, int count,
                               rh_error *error) {
    rh_step *step = state->step;
    rh_order_comparison c;
    RH_TRY(rh_order_comparison_start(&c, state, error));
    RH_TRY(try_each(&c, runnables, count, error));
    if (has_choice(step->graph)) {
        rh_order_comparison_keep_baseline(&c);
        RH_TRY(try_each(&c, runnables, count, error));
    }
    rh_state_restore(state);
    if (c.is_sensitive || step->graph->findings.checked)
        return pass_extra_steps(step, runnables, count, error);
    return check_online(step, runnables, count, error);
}

bool rh_tuner_release(rh_step *step, rh_runnable *runnable, rh_error *error) {
    RH_CLEANUP(rh_state_end) rh_state state = {0};
    rh_order_comparison c;
    runnable->awaits_release = false;
    RH_TRY(rh_state_open(&state, step, true, "steps in a row must be checked", error));
    rh_state_save(&state);
    RH_TRY(rh_order_comparison_start(&c, &state, error));
    RH_TRY(try_each(&c, &runnable, 1, error));
    runnable->is_held_back = !c.is_sensitive;
    return true;
}

bool rh_tuner_skips_checks(const rh_step *step) {
    return rh_on_all(step->comm, step->tuner->skips_checks);
}

bool rh_tuner_has_no_fault(const rh_step *step, rh_error *error) {
    if (step->tuner->fault.status != RH_OK) *error = step->tuner->fault;
    return step->tuner->fault.status == RH_OK;
}

/* A body that cuts its data by a rule of its own is wrong only at some numbers of chunks and
 * pieces, and a check of the description has tried few. */
static bool any_has_chunks(const rh_step *step, rh_runnable *const *runnables, int count) {
    for (int i = 0; i < count; i++) {
        rh_structure rewrites = rh_step_graph_of(step, runnables[i]->schedule)->structure;
        for (int k = 0; runnables[i]->matches_needed && k < rewrites.count; k++)
            if (rewrites.items[k].kind == RH_CHUNK) return true;
    }
    return false;
}

bool rh_tuner_allow(rh_step *step, rh_runnable *const *runnables, int count, rh_error *error) {
    for (int i = 0; i < count; i++)
        if (!runnables[i]->is_described) RH_TRY(rh_tuner_has_no_fault(step, error));
    if (have_passed(runnables, count) || rh_tuner_skips_checks(step)) return pass(runnables, count);
    bool has_record = step->graph->findings.checked;
    if (has_record && !any_has_chunks(step, runnables, count))
        return pass_extra_steps(step, runnables, count, error);
    const char *purpose =
        "an order with no record of a check of this description must be checked in extra steps";
    RH_CLEANUP(rh_state_end) rh_state state = {0};
    if (!rh_state_open(&state, step, true, purpose, error)) {
        RH_TRY(error->status == RH_INVALID);
        if (!has_record)
            return rh_error_append(error, ". To run it unchecked, call rh_step_skip_checks(step)");
        *error = (rh_error){0};
        return pass_extra_steps(step, runnables, count, error);
    }
    rh_state_save(&state);
    return rh_tuner_verify_schedules(&state, runnables, count, error);
}

void rh_step_skip_checks(rh_step *step) {
    if (step->tuner) step->tuner->skips_checks = true;
}
