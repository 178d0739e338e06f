/* Writes graphs and schedules out: as C, as text for a terminal, and in Graphviz's DOT language.
 *
 * The C needs nothing of Rehearse, and has one call for each instruction of the translation that
 * the simulator and the runtime follow. It declares a struct for the user's callbacks and buffers
 * (c_declarations.c), and then has the tables of its exchanges (c_exchange.c), a function for the
 * chosen order and one for the described order (c_program.c, with c_messages.c, c_nccl.c and
 * c_graphs.c), functions that make and free streams, events and staging buffers (c_resources.c),
 * and one that compares the two orders (c_comparison.c, c_guards.c). c_code.c puts these together,
 * and c_text.c fills in names. A schedule with rewrites is written as a step of its own, to which
 * the user's is joined (rewrites/). Running out of memory sticks to `text`. */
#ifndef RH_EMIT_EMIT_H
#define RH_EMIT_EMIT_H

#include "model/machine/machine.h"
#include "model/schedule/op_sets.h"

typedef struct {
    const rh_graph *graph;
    const rh_schedule *chosen, *described;
    bool is_checked; /* whether the chosen order is known to give the program's own results */
} rh_emitted_step;

/** The schedule as a file of plain MPI and CUDA calls. It is both C and C++. */
void rh_emit_c(const rh_emitted_step *step, rh_text *text);

/** Every op, with members indented. */
void rh_outline_graph(const rh_graph *graph, rh_text *text);

/** What the hosts of each op set do, synchronisation included. */
void rh_outline_schedule(const rh_graph *graph, const rh_schedule *schedule, rh_text *text);

/** For each timeline, a row of bars for each op on the host, on each stream and on the link. */
void rh_outline_timelines(const rh_graph *graph, const rh_op_set_timelines *shown, rh_text *text);

/** The order, wrapped and indented: "pack@1" is on stream 1, "local/4" is cut in four, and
 * "[a, b]" is a CUDA Graph. Where ranks differ, it is given for each op set. */
void rh_summarise_schedule(const rh_schedule *schedule, const rh_graph *graph, rh_text *text);

void rh_summarise_machine(const rh_machine *machine, const rh_calibration *calibration,
                          rh_text *text);

/** Groups and choices are boxes, and "after" is an arrow. */
void rh_graphviz_graph(const rh_graph *graph, rh_text *text);

/** The host and each stream are a box, with their ops numbered and chained in order. Dependences
 *  between boxes are arrows. Where ranks differ, each op set has a box round its own. */
void rh_graphviz_schedule(const rh_graph *graph, const rh_schedule *schedule, rh_text *text);

#endif
