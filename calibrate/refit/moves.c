/* Moves a problem's figures: in a copy, for a trial, or for good. */
#include "calibrate/refit/figures.h"

#include "calibrate/fit/fit.h"
#include "model/problem/uncertainty.h"
#include "simulate/prediction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIAL_DRAWS = 2 };

typedef struct {
    rh_graph *graph;
    rh_machine *machine;
    rh_arena *arena;         /* for times that differ by rank */
    rh_refit_result *result; /* NULL in a trial, whose figures are not rounded either */
} mover;

static void set(const mover *m, const char *op, const char *key, double *number, double value) {
    double from = *number;
    *number = m->result ? rh_fit_round(value) : value;
    if (!m->result || *number == from) return;
    rh_arena *arena = &m->result->arena;
    RH_APPEND(arena, m->result->moved, m->result->moved_count,
              (rh_moved_figure){op ? rh_arena_string(arena, op) : NULL, rh_arena_string(arena, key),
                                from, .to = *number});
}

/* Returns the factor as it is recorded. */
static double note_factor(const mover *m, const rh_uncertain_figure *figure, double factor) {
    double recorded = 1;
    set(m, NULL, figure->key, &recorded, factor);
    return recorded;
}

static void scale_curve(rh_curve *curve, double factor) {
    for (int i = 0; i < curve->piece_count; i++) {
        curve->pieces[i].fixed_us *= factor;
        curve->pieces[i].us_per_byte *= factor;
    }
}

static void scale_table(rh_machine *machine, const rh_op *op, double factor) {
    rh_collective_costs *costs = &machine->collectives;
    rh_call_form form =
        rh_collective_known_form(costs, op->call, rh_machine_call_form(machine, op));
    rh_collective_cost blank = {.bytes = rh_on_rank(op->bytes, 0), .algorithm = RH_NONE};
    if (!costs->of[op->call][form].count)
        rh_collective_costs_put(costs, op->call, form, (rh_collective_table){&blank, .count = 1},
                                &(rh_error){0});
    rh_collective_cost *rows = costs->rows + costs->of[op->call][form].first;
    for (rh_collective_cost *row = rows; row < rows + costs->of[op->call][form].count; row++) {
        row->round_us = rh_fit_round(row->round_us * factor);
        row->call_us = rh_fit_round(row->call_us * factor);
        row->time_us = rh_fit_round(row->time_us * factor);
        row->message_stretch = rint(1e4 * ((1 + row->message_stretch) * factor - 1)) / 1e4;
    }
}

static void move_call(const mover *m, const rh_uncertain_figure *figure, double factor) {
    const rh_op *first = &m->graph->ops[figure->op];
    for (rh_op *op = m->graph->ops; op < m->graph->ops + m->graph->op_count; op++)
        if (rh_share_a_table(m->machine, first, op)) rh_op_scale_call(op, factor);
    if (m->result) scale_table(m->machine, first, note_factor(m, figure, factor));
}

static void note(const mover *m, const rh_uncertain_figure *figure, const char *key,
                 rh_moved_figure moved) {
    if (!m->result || (moved.from == moved.to && !moved.from_word)) return;
    rh_arena *arena = &m->result->arena;
    moved.key = rh_arena_format(arena, "%.*s.%s", (int)strcspn(figure->key, "."), figure->key, key);
    RH_APPEND(arena, m->result->moved, m->result->moved_count, moved);
}

static void flip(const mover *m, const rh_uncertain_figure *figure, rh_link *link) {
    if (figure->kind == RH_ASYNC_PROGRESS) {
        note(m, figure, "progress",
             (rh_moved_figure){.from_word = rh_progress_names[link->async],
                               rh_progress_names[!link->async]});
        link->async = !link->async;
        return;
    }
    if (figure->kind == RH_OFFERED_BUFFERS) {
        note(m, figure, "rendezvous",
             (rh_moved_figure){.from_word = rh_rendezvous_names[link->rendezvous],
                               rh_rendezvous_names[RH_OFFERED]});
        link->rendezvous = RH_OFFERED;
    }
    bool is_buffering = figure->kind == RH_WAITING_SENDS;
    double *limit = is_buffering ? &link->buffered_bytes : &link->eager_limit_bytes;
    note(m, figure, is_buffering ? "buffered_bytes" : "eager_limit_bytes",
         (rh_moved_figure){.from = *limit < 0 ? link->eager_limit_bytes : *limit, figure->bytes});
    *limit = figure->bytes;
}

static void move_one(const mover *m, const rh_uncertain_figure *figure, double move) {
    double factor = exp(move * figure->spread);
    void *part = (char *)m->machine + figure->offset;
    rh_op *op = figure->op == RH_NONE ? NULL : &m->graph->ops[figure->op];
    if (rh_is_switch(figure)) {
        flip(m, figure, part);
    } else if (figure->kind == RH_MACHINE_NUMBER) {
        double *number = part;
        set(m, NULL, figure->key, number, *number > 0 ? *number * factor : move * figure->typical);
    } else if (figure->kind == RH_LINK_OVERHEADS) {
        rh_link *link = part;
        factor = note_factor(m, figure, factor);
        scale_curve(&link->send_overhead, factor);
        scale_curve(&link->receive_overhead, factor);
        link->return_us *= factor;
    } else if (figure->kind == RH_CALL_COSTS) {
        move_call(m, figure, factor);
    } else if (op && figure->kind == RH_OP_LAUNCH) {
        op->host_us = rh_machine_host_us(m->machine, op, 0);
        set(m, op->name, figure->key, &op->host_us, fmax(op->host_us, 0.1) * factor);
    } else if (op && figure->kind == RH_OP_SHARE) {
        set(m, op->name, figure->key, &op->share, fmin(1, op->share * factor));
    }
}

static void scale_time(const mover *m, rh_op *op, double factor) {
    int ranks = m->graph->ranks;
    if (m->result) {
        double longest_us = rh_longest_us(op, ranks);
        set(m, op->name, "time_us", &longest_us, longest_us * factor);
    }
    op->time_us = rh_scaled_times(op->time_us, ranks, factor, m->arena);
    op->wave_us *= factor;
    if (!m->result) return;
    op->wave_us = rh_fit_round(op->wave_us);
    op->time_us.all = rh_fit_round(op->time_us.all);
    for (int rank = 0; op->time_us.each && rank < ranks; rank++)
        ((double *)op->time_us.each)[rank] = rh_fit_round(op->time_us.each[rank]);
}

/* The curves of a link, and the two directions of copies, follow their figures from here on. */
static void move_all(const mover *m, const rh_uncertain_figures *figures, const double *moves) {
    rh_machine *machine = m->machine;
    rh_link *links[] = {&machine->network, &machine->intra_node, &machine->nccl.network,
                        &machine->nccl.intra_node};
    for (int i = 0; i < RH_COUNT(links); i++) rh_link_pin_curves(links[i]);
    rh_gpu *gpu = &machine->gpu;
    if (gpu->copies_at_bytes_per_s == 0 && gpu->copy_to[RH_HOST].bandwidth_bytes_per_s > 0)
        gpu->copies_at_bytes_per_s = gpu->copy_bandwidth_bytes_per_s;
    for (int i = 0; i < figures->count; i++)
        if (moves[i] != 0) move_one(m, &figures->items[i], moves[i]);
    for (int index = 0; index < m->graph->op_count; index++) {
        rh_op *op = &m->graph->ops[index];
        if (!rh_op_has_body(op)) continue;
        rh_figure_kind all = rh_op_is_kernel(op) ? RH_ALL_KERNELS : RH_ALL_HOST_WORK;
        double exponent = 0;
        for (int i = 0; i < figures->count; i++) {
            const rh_uncertain_figure *figure = &figures->items[i];
            if (figure->kind == all || (figure->kind == RH_OP_TIME && figure->op == index))
                exponent += moves[i] * figure->spread;
        }
        if (exponent != 0) scale_time(m, op, exp(exponent));
    }
}

bool rh_simulate_moved(const rh_problem *problem, const rh_uncertain_figures *figures,
                       const double *moves, rh_schedule *const *schedules, int count,
                       double *times_us, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_graph graph = *problem->graph;
    graph.ops = rh_arena_copy(&arena, graph.ops, (size_t)graph.op_count, sizeof *graph.ops);
    rh_machine machine = *problem->machine;
    RH_TRY(rh_arena_ok(&arena, error));
    move_all(&(mover){&graph, &machine, .arena = &arena}, figures, moves);
    RH_TRY(rh_arena_ok(&arena, error));
    rh_problem moved = {&graph, &machine, problem->options};
    return rh_noise_draws(problem)
               ? rh_simulate_noise(moved, TRIAL_DRAWS, schedules, count, times_us, error)
               : rh_simulate_lean(moved, schedules, count, times_us, error);
}

double rh_trial_cost_us(const rh_problem *problem, int count) {
    bool asks_simgrid = problem->machine->topology.kind == RH_PLATFORM_FILE;
    return (rh_noise_draws(problem) ? TRIAL_DRAWS : 1) *
           (count * rh_simulation_cost_us(problem) + (asks_simgrid ? 5e4 : 50));
}

static double distance_of(const rh_moved_figure *moved) {
    return moved->from > 0 && moved->to > 0 ? fabs(log(moved->to / moved->from)) : HUGE_VAL;
}

static int compare_moved(const void *a, const void *b) {
    const rh_moved_figure *left = a, *right = b;
    if (distance_of(left) != distance_of(right))
        return distance_of(left) > distance_of(right) ? -1 : 1;
    int order = strcmp(left->op ? left->op : "", right->op ? right->op : "");
    return order ? order : strcmp(left->key, right->key);
}

bool rh_apply_moves(const rh_uncertain_figures *figures, const double *moves, rh_graph *graph,
                    rh_machine *machine, rh_refit_result *result, rh_error *error) {
    move_all(&(mover){graph, machine, &graph->arena, result}, figures, moves);
    RH_TRY(rh_arena_ok(&graph->arena, error) && rh_arena_ok(&result->arena, error));
    if (result->moved_count)
        qsort(result->moved, (size_t)result->moved_count, sizeof *result->moved, compare_moved);
    return true;
}
