/* Goes through the parts of the advice. */
#include "advise/advice.h"

#include <math.h>

/* A profile's GPU stands in where the machine has none. */
static void set_machine(rh_advice *advice, const rh_machine *given,
                        const rh_calibration *calibration) {
    rh_scenario *scenario = &advice->scenario;
    rh_machine *machine =
        rh_arena_copy(&advice->arena, given ? given : scenario->profiled, 1, sizeof *machine);
    if (!machine) return;
    scenario->machine = machine;
    if (given) scenario->calibration = calibration;
    if (given && scenario->run->trace->device_op_count && !machine->gpu.per_node) {
        machine->gpu = scenario->profiled->gpu;
        machine->gpu.per_node = machine->ranks_per_node;
        rh_assume(&advice->assumptions, &advice->arena,
                  "the machine has no GPU, so each rank gets one like the profile's");
    }
    if (given)
        rh_assume(&advice->assumptions, &advice->arena,
                  "the program's work%s takes there what it took where it was traced",
                  scenario->run->trace->device_op_count ? ", with its kernels," : "");
    else if (scenario->is_scaled)
        rh_assume(
            &advice->assumptions, &advice->arena,
            "without --machine, all messages cost what those of the trace did, between nodes too");
}

static void note_placement(rh_advice *advice) {
    const rh_scenario *scenario = &advice->scenario;
    int ranks = rh_scenario_ranks(scenario);
    if (ranks > 1 && ranks <= scenario->machine->ranks_per_node)
        rh_assume(&advice->assumptions, &advice->arena,
                  "all %d ranks fit on one node, so the network plays no part; --ranks or "
                  "--ranks-per-node brings it in",
                  ranks);
}

static void warn(rh_advice *advice, const rh_observer *observer, const char *sentence) {
    rh_assume(&advice->warnings, &advice->arena, "%s", sentence);
    rh_tell(observer, RH_NOTE_WARNING, "%s", sentence);
}

/* Those of the trace were told when it was read. */
static void note_warnings(rh_advice *advice, const rh_observer *observer) {
    const rh_run *run = advice->scenario.run;
    for (int i = 0; i < run->trace->warning_count; i++)
        rh_assume(&advice->warnings, &advice->arena, "%s", run->trace->warnings[i]);
    for (int i = 0; i < run->doubts.count; i++) warn(advice, observer, run->doubts.sentences[i]);
}

/* A program may count on MPI's buffering larger sends than the machine does. */
static bool predict(rh_advice *advice, const rh_observer *observer, rh_error *error) {
    rh_scenario *scenario = &advice->scenario;
    rh_error why = {0};
    if (rh_predict_run(scenario, observer, &advice->prediction, &advice->assumptions,
                       &advice->arena, &why))
        return true;
    if (why.status == RH_INVALID || advice->arena.failed) return *error = why, false;
    scenario->buffers_sends = true;
    RH_TRY(rh_predict_run(scenario, observer, &advice->prediction, &advice->assumptions,
                          &advice->arena, error));
    warn(advice, observer,
         "the program would deadlock on this machine: ranks send before they receive, and the "
         "messages are over its eager limit. It is predicted as if MPI buffered them; "
         "MPI_Sendrecv or MPI_Irecv would make it safe");
    return true;
}

bool rh_advise(rh_advice *advice, const rh_inference *inference, const rh_machine *machine,
               const rh_calibration *calibration, const rh_observer *observer, rh_error *error) {
    rh_arena *arena = &advice->arena;
    advice->inference = inference;
    advice->scenario = inference->scenario;
    rh_assumptions_merge(&advice->assumptions, &inference->assumptions, arena);
    set_machine(advice, machine, calibration);
    RH_TRY(rh_arena_ok(arena, error));
    if (machine) note_placement(advice);
    note_warnings(advice, observer);
    RH_TRY(predict(advice, observer, error));
    RH_CLEANUP(rh_sample_free) rh_priced_sample sample = {0};
    RH_TRY(rh_sample_draw(&sample, &advice->scenario, arena, error));
    RH_TRY(rh_price_changes(advice, &sample, observer, error));
    RH_TRY(rh_price_networks(advice, &sample, error));
    return rh_find_scaling_end(advice, observer, error) && rh_arena_ok(arena, error);
}

void rh_advice_free(rh_advice *advice) {
    for (int i = 0; i < advice->item_count; i++) {
        rh_sketch_free(&advice->items[i].seen);
        rh_sketch_free(&advice->items[i].step);
        rh_graph_free(advice->items[i].before.graph);
        rh_graph_free(advice->items[i].after.graph);
    }
    rh_arena_free(&advice->arena);
}
