/* Tests that four ranks on one node find out whether they share a GPU of the mock, and how. */
#include "calibrate/probes/mps.h"
#include "calibrate/probes/placement.h"
#include "tests/cuda/mock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { RANKS = 4 };

static void assert_placement(int first_gpu, int gpu_count, int gpus_in_use) {
    rh_step step = {.comm = MPI_COMM_WORLD, .rank = rh_rank_in(MPI_COMM_WORLD)};
    assert_int_equal(rh_size_of(step.comm), RANKS);
    mock = (mock_state){.first_gpu = first_gpu, .gpu_count = gpu_count};
    step.device = mock_open(step.rank, &step.error);
    assert_non_null(step.device);
    rh_placement placement = rh_find_placement(&step);
    mock_close(step.device);
    assert_int_equal(placement.gpus_per_node, gpus_in_use);
    assert_int_equal(placement.shares_gpus, gpus_in_use < RANKS);
}

static void ranks_bound_to_a_gpu_each_do_not_share(void **state) {
    (void)state;
    assert_placement(rh_rank_in(MPI_COMM_WORLD), 1, RANKS);
}

static void ranks_that_see_enough_gpus_do_not_share(void **state) {
    (void)state;
    assert_placement(0, RANKS, RANKS);
}

static void ranks_that_see_too_few_gpus_share(void **state) {
    (void)state;
    assert_placement(0, 1, 1);
    assert_placement(0, 3, 3);
}

/* Ranks that take turns move one clock on, and those under MPS each their own. */
static void assert_finds_mps(int gpu_count, bool takes_turns, bool expected) {
    int rank = rh_rank_in(MPI_COMM_WORLD);
    _Atomic long *clock_ns = NULL;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint size = rank ? 0 : sizeof *clock_ns;
    int unit = 1;
    MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &clock_ns, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &clock_ns);
    if (rank == 0) *clock_ns = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    rh_error error = {0};
    mock = (mock_state){.gpu_count = gpu_count, .shared_clock_ns = takes_turns ? clock_ns : NULL};
    rh_device *device = mock_open(rank, &error);
    assert_non_null(device);
    bool has_mps = rh_probe_mps(device, MPI_COMM_WORLD);
    mock_close(device);
    MPI_Win_free(&window);
    assert_int_equal(error.status, RH_OK);
    assert_int_equal(mock.kernel_count > 0, gpu_count < RANKS && (rank == 0 || rank == gpu_count));
    if (rank == 0) assert_int_equal(has_mps, expected);
}

static void ranks_that_take_turns_have_no_mps(void **state) {
    (void)state;
    assert_finds_mps(1, true, false);
    assert_finds_mps(2, true, false);
}

static void ranks_whose_kernels_overlap_have_mps(void **state) {
    (void)state;
    assert_finds_mps(1, false, true);
    assert_finds_mps(3, false, true);
}

static void ranks_with_a_gpu_each_show_nothing_of_mps(void **state) {
    (void)state;
    assert_finds_mps(RANKS, false, false);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_bound_to_a_gpu_each_do_not_share),
        cmocka_unit_test(ranks_that_see_enough_gpus_do_not_share),
        cmocka_unit_test(ranks_that_see_too_few_gpus_share),
        cmocka_unit_test(ranks_that_take_turns_have_no_mps),
        cmocka_unit_test(ranks_whose_kernels_overlap_have_mps),
        cmocka_unit_test(ranks_with_a_gpu_each_show_nothing_of_mps),
    };
    MPI_Init(&argc, &argv);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failed;
}
