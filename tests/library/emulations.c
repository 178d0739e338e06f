/* Collectives that may be emulated, against the library's own call. */
#include "harness.h"

#include <stdio.h>

enum { RANKS = 3, ITEMS = 6, ROOM = RANKS * ITEMS };

static const struct {
    rh_call call;
    const char *stages[2];
} CASES[] = {
    {RH_BCAST, {"scatter+allgather/scatter", "scatter+allgather/allgather"}},
    {RH_REDUCE, {"allreduce"}},
    {RH_REDUCE, {"reduce_scatter+gather/reduce_scatter", "reduce_scatter+gather/gather"}},
    {RH_ALLREDUCE, {"reduce+bcast/reduce", "reduce+bcast/bcast"}},
    {RH_ALLREDUCE,
     {"reduce_scatter+allgather/reduce_scatter", "reduce_scatter+allgather/allgather"}},
    {RH_REDUCE_SCATTER, {"reduce+scatter/reduce", "reduce+scatter/scatter"}},
    {RH_GATHER, {"allgather"}},
    {RH_ALLGATHER, {"gather+bcast/gather", "gather+bcast/bcast"}},
};

static void run_case(int row, bool emulate, int *out) {
    int in[ROOM];
    for (int i = 0; i < ROOM; i++) {
        in[i] = 100 * my_rank() + i;
        out[i] = -in[i] - 1;
    }
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_collective(step, "c",
                       &(rh_collective){CASES[row].call, in, out, ITEMS, MPI_INT, MPI_SUM,
                                        .root = 1, .emulate = emulate});
    rh_step_state(step, out, ROOM, MPI_INT, RH_HOST);
    commit(step);
    char order[200];
    const char *const *stages = CASES[row].stages;
    int length = snprintf(order, sizeof order, "\"c/%s\"", stages[0]);
    if (stages[1]) snprintf(order + length, sizeof order - (size_t)length, ", \"c/%s\"", stages[1]);
    rh_error error = {0};
    if (emulate) assert_ok(rh_step_load(step, schedule_file(order), &error), &error);
    run(step);
    rh_step_free(step);
}

TEST(every_emulation_writes_what_the_call_writes_and_no_more) {
    for (int row = 0; row < COUNT(CASES); row++) {
        int expected[ROOM];
        int out[ROOM];
        run_case(row, false, expected);
        run_case(row, true, out);
        assert_memory_equal(out, expected, sizeof out);
    }
}

TEST(a_call_on_another_communicator_is_refused) {
    int data[2] = {0};
    rh_error error = {0};
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_collective(step, "c",
                       &(rh_collective){RH_ALLREDUCE, data, data + 1, 1, MPI_INT, MPI_SUM,
                                        .comm = MPI_COMM_SELF, .emulate = true});
    assert_false(rh_step_commit(step, &error));
    assert_error(&error, RH_INVALID, "step's communicator");
    rh_step_free(step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_emulation_writes_what_the_call_writes_and_no_more),
        cmocka_unit_test(a_call_on_another_communicator_is_refused)};
    return RUN_UNDER_MPI(tests);
}
