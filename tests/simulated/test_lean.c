/* The lean engine in-process, and the bound that spares it work. */
#include "base/random.h"
#include "simulate/collectives/bound.h"
#include "simulate/core/simulation.h"
#include "simulate/evaluator.h"
#include "tests/simulated/unit.h"

#include <pthread.h>

/* Two ranks send 10,000 bytes each to a third, and all then run a kernel for 5 us. */
static const char INCAST[] =
    "{\"format\": \"rehearse-graph/1\", \"ranks\": 3, \"channels\": {\"in\": ["
    "{\"from\": 1, \"to\": 0, \"bytes\": 10000}, {\"from\": 2, \"to\": 0, \"bytes\": 10000}]},"
    "\"ops\": [{\"name\": \"r\", \"kind\": \"recv\", \"channel\": \"in\"},"
    "{\"name\": \"s\", \"kind\": \"send\", \"channel\": \"in\"},"
    "{\"name\": \"sent\", \"kind\": \"wait\", \"for\": \"s\"},"
    "{\"name\": \"got\", \"kind\": \"wait\", \"for\": \"r\"},"
    "{\"name\": \"k\", \"kind\": \"gpu\", \"time_us\": 5}]}";

/* The messages share a link of 1 GB/s and take 1 us besides. Launched first, the kernel is hidden.
 */
static const double KERNEL_LAST_US = 20 + 1 + 5, KERNEL_FIRST_US = 20 + 1;

enum { LIST_LENGTH = 200 };

typedef struct {
    double most_us;
    double times_us[LIST_LENGTH]; /* with the kernel last and first, in turns */
    rh_ticks reached;             /* by the last run */
    bool ok;
} incast;

static void *time_incast(void *argument) {
    incast *run = argument;
    rh_error error = {0};
    rh_machine machine = rh_machine_blank();
    machine.nodes = 3;
    machine.gpu.per_node = 1;
    machine.network.host = (rh_transfer_cost){true, 1, 1e9};
    rh_json json;
    rh_graph *graph = rh_json_parse(&json, INCAST, "incast", &error)
                          ? rh_graph_from_json(&json, json.root)
                          : NULL;
    rh_json_free(&json);
    rh_problem problem = {.options = {.steps = 1, .streams = 1}};
    if (graph && rh_problem_bind(&problem, graph, &machine, rh_choose_collectives, &error)) {
        rh_schedule *last = rh_schedule_baseline(graph, &graph->arena, &error);
        rh_schedule *first = rh_schedule_baseline(graph, &graph->arena, &error);
        for (int i = 0; i < last->length; i++)
            first->order[(i + 1) % last->length] = last->order[i];
        rh_schedule *list[LIST_LENGTH];
        for (int i = 0; i < LIST_LENGTH; i++) list[i] = i % 2 ? first : last;
        rh_simulation *simulation =
            rh_simulation_create(&problem, &rh_lean_engine, &graph->arena, &error);
        run->ok = simulation != NULL;
        for (int i = 0; run->ok && i < LIST_LENGTH; i++) {
            if (run->most_us > 0) simulation->engine.deadline = rh_to_ticks(run->most_us);
            run->times_us[i] = rh_simulation_run(simulation, list[i]);
            run->reached = rh_now(simulation);
        }
    }
    rh_graph_free(graph);
    return NULL;
}

static void assert_times(const incast *run, double last_us, double first_us) {
    assert_true(run->ok);
    for (int i = 0; i < LIST_LENGTH; i++)
        assert_true(run->times_us[i] == (i % 2 ? first_us : last_us));
}

static void threads_run_simulations_side_by_side(void **state) {
    (void)state;
    incast runs[4] = {0};
    pthread_t threads[RH_COUNT(runs)];
    for (int i = 0; i < RH_COUNT(runs); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, time_incast, &runs[i]), 0);
    for (int i = 0; i < RH_COUNT(runs); i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < RH_COUNT(runs); i++)
        assert_times(&runs[i], KERNEL_LAST_US, KERNEL_FIRST_US);
}

static void a_step_that_is_given_up_leaves_nothing_for_the_next(void **state) {
    (void)state;
    incast between = {.most_us = KERNEL_FIRST_US}, below = {.most_us = 2};
    time_incast(&between);
    assert_times(&between, INFINITY, KERNEL_FIRST_US);
    time_incast(&below);
    assert_times(&below, INFINITY, INFINITY);
}

static void a_step_whose_own_work_passes_the_deadline_is_not_begun(void **state) {
    (void)state;
    incast run = {.most_us = 4.9};
    time_incast(&run);
    assert_times(&run, INFINITY, INFINITY);
    assert_true(run.reached == 0);
}

static rh_link draw_link(rh_random *random) {
    rh_link link = rh_link_blank();
    link.host = (rh_transfer_cost){true, 3 * rh_random_fraction(random),
                                   1e9 + 2e10 * rh_random_fraction(random)};
    link.eager_limit_bytes = 4096;
    link.async = rh_random_below(random, 2);
    link.in_order = rh_random_below(random, 2);
    link.posts_progress = rh_random_below(random, 2);
    link.rendezvous = (rh_rendezvous)rh_random_below(random, RH_COPIED + 1);
    link.buffered_bytes = (double[]){-1, 256, 1e9}[rh_random_below(random, 3)];
    link.burst_bytes = 9000 * rh_random_below(random, 2);
    link.ranks_to_fill = 1 + rh_random_below(random, 3);
    return link;
}

static void no_algorithm_beats_its_lower_bound(void **state) {
    (void)state;
    int close_count = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        rh_random random = {seed};
        rh_machine machine = rh_machine_blank();
        machine.ranks_per_node = 1 + rh_random_below(&random, 4);
        machine.network = draw_link(&random);
        machine.intra_node = draw_link(&random);
        machine.topology.kind = seed % 2 ? RH_DRAGONFLY : RH_ONE_SWITCH;
        machine.topology.dragonfly = (rh_dragonfly){2, 2, 1, 2, .hop_us = 0.35};
        rh_lone_call call = {(rh_call)rh_random_below(&random, RH_CALL_COUNT), .form = RH_BLOCKING};
        call.ranks = 2 + rh_random_below(&random, 40);
        rh_collective_cost cost = {.bytes = 1 << rh_random_below(&random, 21)};
        cost.algorithm = rh_random_below(&random, rh_call_algorithms(call.call).count);
        cost.round_us = 0.5 * rh_random_below(&random, 3);

        rh_error error = {0};
        rh_arena arena = {0};
        rh_channel messages = {0};
        rh_op op = {.channel = &messages, .round_cost = {cost.round_us, 0}};
        rh_team team =
            rh_first_ranks(call.call, call.ranks, cost.bytes, machine.ranks_per_node, &arena);
        double least_us = NAN, time_us = rh_lone_call_us(&machine, call, cost, &error);
        assert_true(rh_collective_plan(&team, cost.algorithm, &messages, &arena, &error));
        assert_true(rh_collective_least_us(&machine, &op, call.ranks, &least_us, &error));
        rh_arena_free(&arena);
        if (!(least_us <= time_us)) fail_msg("seed %d: %g > %g", (int)seed, least_us, time_us);
        close_count += least_us > 0.9 * time_us;
    }
    assert_true(close_count > 250);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_run_simulations_side_by_side),
        cmocka_unit_test(a_step_that_is_given_up_leaves_nothing_for_the_next),
        cmocka_unit_test(a_step_whose_own_work_passes_the_deadline_is_not_begun),
        cmocka_unit_test(no_algorithm_beats_its_lower_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
