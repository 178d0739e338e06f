/* Fits to samples that were made from known figures. */
#include "base/random.h"
#include "calibrate/fit/fit.h"
#include "tests/simulated/unit.h"

enum { SIZE_COUNT = 10 };

/* 6 us and 2.5 GB/s, from 8 bytes to 2 MiB. */
static void draw_samples(rh_size_sample samples[SIZE_COUNT], double noise, uint64_t seed) {
    rh_random random = {seed};
    for (int i = 0; i < SIZE_COUNT; i++) {
        double bytes = 8 * pow(4, i);
        double factor = 1 + noise * (2 * rh_random_fraction(&random) - 1);
        samples[i] = (rh_size_sample){bytes, (6 + bytes / 2500) * factor};
    }
}

static void assert_fits(const rh_size_sample *samples, int count, double tolerance) {
    rh_transfer_cost cost = rh_fit_transfer(samples, count);
    assert_true(cost.given);
    assert_near(cost.latency_us, 6, 6 * tolerance);
    assert_near(cost.bandwidth_bytes_per_s, 2.5e9, 2.5e9 * tolerance);
}

static void exact_samples_give_the_exact_cost(void **state) {
    (void)state;
    rh_size_sample samples[SIZE_COUNT];
    draw_samples(samples, 0, 0);
    for (int count = SIZE_COUNT; count >= 2; count--) assert_fits(samples, count, 1e-9);
}

static void noise_and_one_outlier_move_the_cost_little(void **state) {
    (void)state;
    for (int seed = 0; seed < 90; seed++) {
        rh_size_sample samples[SIZE_COUNT];
        draw_samples(samples, 0.03, (uint64_t)seed);
        samples[1 + seed % (SIZE_COUNT - 1)].time_us *= 10;
        assert_fits(samples, SIZE_COUNT, 0.06);
    }
}

static void times_that_do_not_rise_give_no_negative_bandwidth(void **state) {
    (void)state;
    rh_transfer_cost cost = rh_fit_transfer((rh_size_sample[]){{8, 5}, {64, 4.9}, {512, 4.8}}, 3);
    assert_near(cost.latency_us, 5, 0);
    assert_near(cost.bandwidth_bytes_per_s, 0, 0);
}

static void work_overlaps_when_it_takes_nearer_the_longer_part_than_the_sum(void **state) {
    (void)state;
    assert_true(rh_fit_overlap(100, 40, 104));
    assert_true(rh_fit_overlap(40, 100, 119));
    assert_false(rh_fit_overlap(100, 40, 121));
    assert_false(rh_fit_overlap(40, 100, 138));
}

static void a_share_is_the_delay_of_the_filler_over_the_time_of_the_op(void **state) {
    (void)state;
    assert_near(rh_fit_share(200, 1000, 1050), 0.25, 0);
    assert_near(rh_fit_share(200, 1000, 1300), 1, 0);
    assert_near(rh_fit_share(0, 1000, 1000), 1, 0);
    double within_noise = rh_fit_share(200, 1000, 995);
    assert_true(within_noise > 0 && within_noise < 0.05);
}

static void host_sync_is_what_remains_of_a_round_trip(void **state) {
    (void)state;
    rh_gpu gpu = {.launch_us = 3, .event_record_us = 1.5};
    assert_near(rh_fit_host_sync_us(&gpu, 10), 5.5, 0);
    assert_near(rh_fit_host_sync_us(&gpu, 4), 0, 0);
}

static void figures_are_rounded_to_four_digits(void **state) {
    (void)state;
    assert_near(rh_fit_round(0.00123456), 0.001235, 0);
    assert_near(rh_fit_round(9.99996), 10, 0);
    assert_near(rh_fit_round(12345678901), 1.235e10, 0);
    assert_near(rh_fit_round(NAN), 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_samples_give_the_exact_cost),
        cmocka_unit_test(noise_and_one_outlier_move_the_cost_little),
        cmocka_unit_test(times_that_do_not_rise_give_no_negative_bandwidth),
        cmocka_unit_test(work_overlaps_when_it_takes_nearer_the_longer_part_than_the_sum),
        cmocka_unit_test(a_share_is_the_delay_of_the_filler_over_the_time_of_the_op),
        cmocka_unit_test(host_sync_is_what_remains_of_a_round_trip),
        cmocka_unit_test(figures_are_rounded_to_four_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
