/* Fits of links and collectives to samples that were made from known figures. */
#include "base/random.h"
#include "calibrate/fit/collective_fit.h"
#include "calibrate/fit/fit.h"
#include "tests/simulated/unit.h"

static rh_machine machine;
static rh_calibration calibration;

static void fit_network(const rh_link_samples *samples) {
    machine = rh_machine_blank();
    calibration = (rh_calibration){0};
    rh_error error;
    assert_true(rh_fit_link(samples, RH_HOST, &machine.network, &machine, &calibration, &error));
}

/* 20 us and 25 MB/s, with 2% of noise. */
static void fit_slow_link(double burst_bytes) {
    static rh_link_samples samples;
    rh_random random = {1};
    int count = 0;
    for (int pass = 0; pass < 9; pass++) {
        for (int step = 0; step < 24; step++, count++) {
            double bytes = rint(256 * pow(2, step / 2.0));
            double noise = 1 + 0.02 * (2 * rh_random_fraction(&random) - 1);
            samples.of[RH_ONE_WAY][count] =
                (rh_size_sample){bytes, noise * (20 + fmax(0, bytes - burst_bytes) / 25)};
            samples.of[RH_GAP][count] = (rh_size_sample){bytes, noise * bytes / 25};
        }
    }
    samples.counts[RH_ONE_WAY] = samples.counts[RH_GAP] = count;
    fit_network(&samples);
}

static void a_burst_is_found_with_its_size(void **state) {
    (void)state;
    fit_slow_link(10000);
    assert_near(machine.network.burst_bytes, 10000, 600);
    assert_near(machine.network.host.latency_us, 20, 1);
    assert_near(machine.network.host.bandwidth_bytes_per_s, 25e6, 0.5e6);
}

static void a_plain_link_gets_no_burst_and_keeps_its_samples(void **state) {
    (void)state;
    fit_slow_link(0);
    assert_near(machine.network.burst_bytes, 0, 0);
    assert_near(machine.noise, 0.015, 0.006);
    const rh_series *series = rh_calibration_series(&calibration, "network.one_way");
    assert_int_equal(series->count, 9 * 24);
    assert_near(series->median_error, 0, 0.02);
}

static void fit_overheads(double receive_us, double swap_us) {
    static rh_link_samples samples;
    const double times_us[RH_SAMPLE_KINDS] = {[RH_ONE_WAY] = 20,
                                              [RH_GAP] = 12,
                                              [RH_SEND_OVERHEAD] = 12,
                                              [RH_RECEIVE_OVERHEAD] = receive_us,
                                              [RH_EXCHANGE] = swap_us};
    for (rh_sample_kind kind = 0; kind < RH_SAMPLE_KINDS; kind++) {
        samples.counts[kind] = 12;
        for (int i = 0; i < 12; i++) samples.of[kind][i] = (rh_size_sample){8 << i, times_us[kind]};
    }
    fit_network(&samples);
}

static void what_a_swap_has_no_room_for_is_the_cost_of_returning(void **state) {
    (void)state;
    fit_overheads(30, 26);
    assert_near(machine.network.return_us, 16, 0.01);
    assert_int_equal(machine.network.exchange.piece_count, 0);
    fit_overheads(30, 19);
    assert_near(machine.network.return_us, 22, 0.01);
    assert_near(rh_curve_us(&machine.network.receive_overhead, 8), 8, 0.01);
    fit_overheads(5, 20);
    assert_near(machine.network.return_us, 0, 0);
    assert_near(rh_curve_us(&machine.network.receive_overhead, 8), 5, 0.01);
}

static rh_collective_table table_of(rh_call call, rh_call_form form) {
    return rh_collective_tables_of(&machine.collectives, call, form).items[0];
}

/* On 8 nodes, where a message takes 4 us and 1 us for 2,000 bytes. */
static rh_collective_cost fit_allreduce(double bytes, double time_us) {
    machine = rh_machine_blank();
    calibration = (rh_calibration){0};
    machine.nodes = 8;
    machine.network.host = (rh_transfer_cost){true, 4, 2e9};
    rh_error error;
    rh_collective_samples samples = {
        {RH_ALLREDUCE, RH_NONBLOCKING, .ranks = 8}, &(rh_size_sample){bytes, time_us}, 1};
    assert_true(rh_fit_collective(&samples, &machine, &calibration, &error));
    assert_int_equal(table_of(RH_ALLREDUCE, RH_NONBLOCKING).count, 1);
    return *table_of(RH_ALLREDUCE, RH_NONBLOCKING).sizes;
}

static void assert_fitted(double time_us, const char *algorithm, double round_us) {
    rh_collective_cost cost = fit_allreduce(800000, time_us);
    assert_string_equal(rh_call_algorithm_name(RH_ALLREDUCE, cost.algorithm), algorithm);
    assert_near(cost.round_us, round_us, 0.01);
}

static void the_algorithm_and_the_hosts_cost_are_told_from_the_time(void **state) {
    (void)state;
    assert_fitted(2 * (200 + 100 + 50) + 6 * (4 + 5), "halving_doubling", 5);
    assert_fitted(3 * (400 + 4 + 7), "recursive_doubling", 7);
    assert_fitted(6 * (400 + 4), "reduce_bcast", 0);
}

static void what_opposite_messages_cost_each_other_is_not_charged_to_the_hosts(void **state) {
    (void)state;
    fit_allreduce(8, 1);
    machine.network.both_ways = 1.5;
    rh_error error;
    rh_size_sample sample = {800000, 1.5 * 400 + 4 + 7};
    assert_true(rh_fit_collective(
        &(rh_collective_samples){{RH_ALLTOALL, RH_BLOCKING, .ranks = 2}, &sample, 1}, &machine,
        &calibration, &error));
    assert_near(table_of(RH_ALLTOALL, RH_BLOCKING).sizes[0].round_us, 7, 0.01);
}

static void a_call_that_beats_every_algorithm_costs_the_hosts_nothing(void **state) {
    (void)state;
    rh_collective_cost cost = fit_allreduce(8, 1);
    assert_near(cost.round_us, 0, 0);
    assert_near(1 + cost.message_stretch, 1 / (3 * 4.004), 1e-3);
}

/* Three sizes of a broadcast whose root sends to each rank in turn. */
static const rh_collective_cost *fit_linear_bcast(int ranks, double middle_stretch) {
    fit_allreduce(8, 1);
    rh_size_sample samples[3];
    for (int i = 0; i < 3; i++) {
        double bytes = 200000 << i;
        samples[i] = (rh_size_sample){bytes, (ranks - 1) * bytes / 2000 + 4};
    }
    samples[1].time_us *= middle_stretch;
    rh_error error;
    assert_true(rh_fit_collective(
        &(rh_collective_samples){{RH_BCAST, RH_BLOCKING, .ranks = ranks}, samples, 3}, &machine,
        &calibration, &error));
    return table_of(RH_BCAST, RH_BLOCKING).sizes;
}

static void an_algorithm_carries_only_if_the_times_tell_it_from_the_others(void **state) {
    (void)state;
    const rh_collective_cost *cost = fit_linear_bcast(16, 1);
    assert_string_equal(rh_call_algorithm_name(RH_BCAST, cost->algorithm), "linear");
    assert_int_equal(cost->ranks, 16);
    assert_true(cost->carries);
    assert_false(fit_linear_bcast(2, 1)->carries);
    assert_false(fit_linear_bcast(3, 1)->carries);
    assert_false(fit_linear_bcast(16, 2)->carries);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_is_found_with_its_size),
        cmocka_unit_test(what_a_swap_has_no_room_for_is_the_cost_of_returning),
        cmocka_unit_test(a_plain_link_gets_no_burst_and_keeps_its_samples),
        cmocka_unit_test(the_algorithm_and_the_hosts_cost_are_told_from_the_time),
        cmocka_unit_test(an_algorithm_carries_only_if_the_times_tell_it_from_the_others),
        cmocka_unit_test(what_opposite_messages_cost_each_other_is_not_charged_to_the_hosts),
        cmocka_unit_test(a_call_that_beats_every_algorithm_costs_the_hosts_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
