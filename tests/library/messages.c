/* Messages in the user's own buffers, and what becomes of them when a rank fails. */
#include "harness.h"

enum { RENDEZVOUS_COUNT = 20000 };

static int left(void) { return (my_rank() + rank_count() - 1) % rank_count(); }
static int right(void) { return (my_rank() + 1) % rank_count(); }

static void add_waits(rh_step *step) {
    rh_step_wait(step, "received", "recv");
    rh_step_wait(step, "sent", "send");
}

static void describe_ring(rh_step *step, rh_memory memory, const int *out, int *in, int count) {
    rh_step_recv(step, "recv", "ring", memory);
    rh_step_message(step, in, count, MPI_INT, left());
    rh_step_send(step, "send", "ring", memory);
    rh_step_message(step, out, count, MPI_INT, right());
    add_waits(step);
}

TEST(a_column_type_arrives_as_a_row) {
    int matrix[3][3];
    int row[3] = {0};
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(3, 1, 3, MPI_INT, &column);
    MPI_Type_commit(&column);
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_recv(step, "recv", "ring", RH_HOST);
    rh_step_message(step, row, 3, MPI_INT, left());
    rh_step_send(step, "send", "ring", RH_HOST);
    rh_step_message(step, &matrix[0][1], 1, column, right());
    add_waits(step);
    commit(step);
    for (int number = 0; number < 2; number++) {
        for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = 100 * my_rank() + 10 * number + i;
        run(step);
        for (int i = 0; i < 3; i++)
            assert_int_equal(row[i], 100 * left() + 10 * number + 3 * i + 1);
    }
    rh_step_free(step);
    MPI_Type_free(&column);
}

TEST(messages_to_one_peer_keep_their_order_and_a_null_peer_gets_none) {
    int out[2] = {10 + my_rank(), 20 + my_rank()};
    int in[2] = {-1, -1};
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_recv(step, "recv", "line", RH_HOST);
    for (int i = 0; i < 2; i++)
        rh_step_message(step, &in[1 - i], 1, MPI_INT, my_rank() ? left() : MPI_PROC_NULL);
    rh_step_send(step, "send", "line", RH_HOST);
    for (int i = 0; i < 2; i++)
        rh_step_message(step, &out[i], 1, MPI_INT, right() ? right() : MPI_PROC_NULL);
    add_waits(step);
    commit(step);
    run(step);
    assert_int_equal(in[1], my_rank() ? 10 + left() : -1);
    assert_int_equal(in[0], my_rank() ? 20 + left() : -1);
    rh_step_free(step);
}

TEST(device_buffers_arrive_staged_or_not) {
    for (rh_staging staging = RH_STAGE_ALWAYS; staging <= RH_STAGE_NEVER; staging++) {
        rh_step *step = create_step("emulated", staging);
        int values[2] = {my_rank(), 7};
        int *in = rh_step_allocate(step, RH_DEVICE, sizeof values);
        describe_ring(step, RH_DEVICE, rh_step_upload(step, values, sizeof values), in, 2);
        commit(step);
        run(step);
        rh_step_transfer(step, values, in, sizeof values);
        assert_memory_equal(values, ((int[]){left(), 7}), sizeof values);
        rh_step_free(step);
    }
}

TEST(a_wildcard_receive_of_the_user_stays_pending) {
    int out = my_rank();
    int in = -1;
    int own = -1;
    int done = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    rh_error error = {0};
    MPI_Irecv(&own, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    describe_ring(step, RH_HOST, &out, &in, 1);
    rh_step_state(step, &in, 1, MPI_INT, RH_HOST);
    commit(step);
    run(step);
    assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
    rh_step_free(step);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    assert_false(done);
    assert_int_equal(in, left());
    MPI_Send(&(int){42}, 1, MPI_INT, my_rank(), 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(own, 42);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_type_arrives_as_a_row),
        cmocka_unit_test(messages_to_one_peer_keep_their_order_and_a_null_peer_gets_none),
        cmocka_unit_test(device_buffers_arrive_staged_or_not),
        cmocka_unit_test(a_wildcard_receive_of_the_user_stays_pending),
    };
    return RUN_UNDER_MPI(tests);
}
