/* Sets a simulation up, and runs one schedule after another in it. */
#include "simulate/core/simulation.h"

#include "simulate/core/nccl.h"
#include "simulate/core/network.h"
#include "simulate/core/network_tables.h"
#include "simulate/core/streams.h"
#include "simulate/folding/fold.h"

#include <string.h>

static void handle(void *context, const rh_event *event) {
    rh_simulation *simulation = context;
    if (event->kind == RH_ON_HOST)
        rh_host_resume(simulation, event->subject);
    else if (event->kind == RH_ON_GPU)
        rh_streams_resume(simulation, event->subject);
    else if (event->kind <= RH_ON_ROUND)
        rh_network_handle(simulation, event);
    else if (event->kind != RH_ON_END)
        rh_nccl_handle(simulation, event);
}

static int most_instructions(const rh_problem *problem, int rank) {
    return rh_most_instructions(problem->graph, rank, problem->options.streams);
}

static rh_sim_program *create_programs(const rh_problem *problem, rh_arena *arena) {
    rh_op_list sets = problem->graph->op_sets;
    rh_sim_program *programs = RH_NEW(arena, rh_sim_program, sets.count);
    for (int set = 0; programs && set < sets.count; set++) {
        int capacity = most_instructions(problem, sets.items[set]);
        programs[set] = (rh_sim_program){.step.items = RH_NEW(arena, rh_instruction, capacity),
                                         .even_work = RH_NEW(arena, rh_even_work, capacity),
                                         .capacity = capacity};
    }
    return programs;
}

static bool set_up(rh_simulation *simulation, rh_problem problem, const rh_engine_table *table,
                   rh_arena *arena, rh_error *error) {
    const rh_machine *machine = problem.machine;
    if (problem.options.folded_ranks) problem.graph = rh_graph_fold(problem.graph, machine, arena);
    if (problem.options.reduced_ranks)
        problem.graph =
            rh_graph_reduce(problem.graph, machine, problem.options.reduced_ranks, arena);
    RH_TRY(rh_arena_ok(arena, error));
    int ranks = problem.graph->ranks, nodes = rh_machine_nodes_used(machine, ranks);
    *simulation = (rh_simulation){
        .problem = problem,
        .engine = {.table = table,
                   .topology = &machine->topology,
                   .routes = problem.options.routes,
                   .node_count = nodes,
                   .port_count = nodes + ranks,
                   .sender_count = rh_graph_has_messages(problem.graph) ? ranks : 0,
                   .handle = handle,
                   .context = simulation,
                   .prefetches = RH_NEW(arena, rh_prefetch_list, ranks),
                   .deadline = INFINITY},
        .event_capacity = ranks + 1,
        .translator = rh_translator_create(problem.graph, problem.options.streams, arena),
        .hosts = RH_NEW(arena, rh_host, ranks),
        .programs = create_programs(&problem, arena),
        .graph_launch_cost = rh_to_ticks(rh_machine_graph_launch_us(machine)),
        .outlook = rh_outlook_create(&problem, arena),
        .slows_hosts =
            rh_link_slows_hosts(&machine->network) || rh_link_slows_hosts(&machine->intra_node),
        .watched_rank = RH_NONE};
    RH_TRY(rh_arena_ok(arena, error));
    RH_TRY(rh_streams_create(simulation, arena, error));
    RH_TRY(table->create(&simulation->engine, arena, error));
    RH_TRY(rh_network_create(simulation, arena, error));
    simulation->engine.events = rh_event_queue_create(simulation->event_capacity, RH_ON_GPU,
                                                      simulation->paced_gpu_count, arena);
    return rh_arena_ok(arena, error);
}

rh_simulation *rh_simulation_create(const rh_problem *problem, const rh_engine_table *engine,
                                    rh_arena *arena, rh_error *error) {
    rh_simulation *simulation = RH_NEW(arena, rh_simulation, 1);
    if (!rh_arena_ok(arena, error)) return NULL;
    return set_up(simulation, *problem, engine, arena, error) ? simulation : NULL;
}

double rh_simulation_bytes(const rh_problem *problem) {
    /* Its host, its endpoint and the engine's part; a stream; an op on a stream, or with messages.
     */
    enum { RANK_BYTES = 1100, STREAM_BYTES = 270, OP_BYTES = 64 };
    enum { INSTRUCTION_BYTES = 64, PROGRAM_BYTES = 320 };
    const rh_graph *graph = problem->graph;
    double ranks = rh_simulated_ranks(problem);
    double bytes = ranks * (RANK_BYTES + problem->options.streams * STREAM_BYTES);
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (rh_op_is_on_stream(op) || rh_op_has_messages(op)) bytes += ranks * OP_BYTES;
        if (rh_op_is_nccl(op)) bytes += ranks * sizeof(rh_sim_nccl_op);
        if (rh_op_sends(op)) bytes += ranks / graph->ranks * rh_network_bytes(problem, op);
    }
    RH_EACH (rank, graph->op_sets)
        bytes += PROGRAM_BYTES + (double)most_instructions(problem, *rank) * INSTRUCTION_BYTES;
    return bytes;
}

/* The translator has room for one list, so all but the last are copied. */
static void translate(rh_simulation *simulation) {
    rh_op_list sets = simulation->problem.graph->op_sets;
    for (int set = 0; set < sets.count; set++) {
        rh_sim_program *program = &simulation->programs[set];
        rh_instructions step = rh_translate_selected(simulation->translator, sets.items[set]);
        if (set < sets.count - 1)
            step.items =
                memcpy(program->step.items, step.items, (size_t)step.count * sizeof *step.items);
        program->step = step;
        program->operation = rh_operation_of(step);
    }
}

double rh_simulation_run(rh_simulation *simulation, const rh_schedule *schedule) {
    rh_engine *engine = &simulation->engine;
    int ranks = simulation->problem.graph->ranks;
    const rh_selection *selection = rh_translator_select(simulation->translator, schedule);
    translate(simulation);
    simulation->finished_count = 0;
    simulation->end = simulation->longest_operation = 0;
    simulation->last_rank = 0;
    rh_hosts_reset(simulation);
    rh_network_reset(simulation, schedule, selection);
    rh_streams_reset(simulation, schedule);
    engine->table->rewind(engine);
    simulation->outlook_rank = isinf(engine->deadline) ? RH_NONE : simulation->outlook.rank;
    if (simulation->outlook_rank != RH_NONE) {
        rh_instructions step = simulation->hosts[simulation->outlook_rank].program->step;
        if (rh_outlook_update(&simulation->outlook, &simulation->problem, step) > engine->deadline)
            return INFINITY;
    }
    for (int rank = 0; rank < ranks && engine->deadline >= 0; rank++)
        rh_host_resume(simulation, rank);
    engine->table->run(engine);
    if (engine->now > engine->deadline) return INFINITY;
    if (simulation->finished_count < ranks)
        return simulation->problem.options.reduced_ranks ? INFINITY : NAN;
    rh_ticks time = simulation->problem.options.times_operation ? simulation->longest_operation
                                                                : rh_now(simulation);
    return rint(time / simulation->problem.options.steps) / RH_TICKS_PER_US;
}

void rh_simulation_watch(rh_simulation *simulation, const rh_schedule *schedule, int rank,
                         rh_text *frame) {
    rh_text intervals = {0};
    if (rank == RH_NONE) rh_simulation_run(simulation, schedule);
    simulation->watched_rank = rank == RH_NONE ? simulation->last_rank : rank;
    simulation->intervals = &intervals;
    rh_simulation_run(simulation, schedule);
    rh_timeline head = {simulation->watched_rank, (int)(intervals.length / sizeof(rh_interval)),
                        simulation->end / RH_TICKS_PER_US};
    rh_text_add(frame, &head, sizeof head);
    rh_text_add(frame, rh_text_string(&intervals), intervals.length);
    frame->failed |= intervals.failed;
    simulation->watched_rank = RH_NONE;
    simulation->intervals = NULL;
    rh_text_free(&intervals);
}
