/* Binds a graph to a machine. */
#include "model/problem/problem.h"

typedef struct {
    const rh_machine *machine;
    rh_collective_chooser *choose_collectives;
} binding;

static bool bind(rh_graph *graph, const void *context, rh_error *error) {
    const binding *to = context;
    rh_graph_bind_mpi(graph, to->machine->gpu.aware_mpi);
    RH_TRY(to->choose_collectives(graph, to->machine, error));
    return rh_graph_place(graph, to->machine->ranks_per_node, error);
}

/* Those that the graph keeps, and those that it is yet to. */
static bool bind_rewritten(rh_graph *graph, binding to, rh_error *error) {
    rh_rewritten_graphs *kept = graph->rewritten;
    RH_TRY((kept->binding = rh_arena_copy(&graph->arena, &to, 1, sizeof to)) ||
           rh_out_of_memory(error));
    kept->bind = bind;
    for (rh_graph *rewritten = kept->newest; rewritten; rewritten = rewritten->older)
        RH_TRY(bind(rewritten, &to, error));
    return true;
}

bool rh_problem_bind(rh_problem *problem, rh_graph *graph, const rh_machine *machine,
                     rh_collective_chooser *choose_collectives, rh_error *error) {
    int nodes_needed = rh_machine_nodes_used(machine, graph->ranks);
    if (machine->nodes && nodes_needed > machine->nodes)
        return RH_REFUSE(error,
                         "%s: too few nodes: the %d ranks of %s need %d nodes at %d a node, but "
                         "\"nodes\" is %d; --nodes gives it more",
                         machine->source, graph->ranks, graph->source, nodes_needed,
                         machine->ranks_per_node, machine->nodes);
    int gpu_user = rh_graph_first_gpu_user(graph);
    if (gpu_user != RH_NONE && !machine->gpu.per_node)
        return RH_OP_REFUSE(graph, gpu_user, error, "needs a GPU, but %s has no \"gpu\"",
                            machine->source);

    binding to = {machine, choose_collectives};
    for (int op = 0; op < graph->op_count; op++) graph->ops[op].call_factor = 1;
    RH_TRY(bind(graph, &to, error));
    RH_TRY(bind_rewritten(graph, to, error));
    problem->graph = graph;
    problem->machine = machine;
    return true;
}
