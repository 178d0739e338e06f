/* Collectives on the user's communicators, against MPI's own results. */
#include "harness.h"

#include <string.h>

enum { RANKS = 4, ROOM = 32, ITEMS = 2 };

typedef struct {
    int in[ROOM], out[ROOM];
    int in_counts[RANKS], out_counts[RANKS];
    rh_collective call;
} subject;

static void call_vector(const rh_collective *c, int rank, int size) {
    int from[RANKS + 1] = {0};
    int to[RANKS + 1] = {0};
    const int *in = c->input_counts;
    const int *out = c->output_counts;
    for (int i = 0; i < size; i++) {
        from[i + 1] = from[i] + (in ? in[i] : 0);
        to[i + 1] = to[i] + (out ? out[i] : 0);
    }
    MPI_Datatype t = c->type;
    if (in && out)
        MPI_Alltoallv(c->input, in, from, t, c->output, out, to, t, c->comm);
    else if (in)
        MPI_Scatterv(c->input, in, from, t, c->output, in[rank], t, c->root, c->comm);
    else if (out && c->call == RH_GATHER)
        MPI_Gatherv(c->input, out[rank], t, c->output, out, to, t, c->root, c->comm);
    else if (out)
        MPI_Allgatherv(c->input, out[rank], t, c->output, out, to, t, c->comm);
}

static void call_plain(const rh_collective *c) {
    const void *in = c->input;
    void *out = c->output;
    MPI_Datatype t = c->type;
    int n = c->count;
    switch (c->call) {
    case RH_BARRIER: MPI_Barrier(c->comm); break;
    case RH_BCAST: MPI_Bcast(out, n, t, c->root, c->comm); break;
    case RH_REDUCE: MPI_Reduce(in, out, n, t, c->op, c->root, c->comm); break;
    case RH_ALLREDUCE: MPI_Allreduce(in, out, n, t, c->op, c->comm); break;
    case RH_SCAN: MPI_Scan(in, out, n, t, c->op, c->comm); break;
    case RH_EXSCAN: MPI_Exscan(in, out, n, t, c->op, c->comm); break;
    case RH_REDUCE_SCATTER: MPI_Reduce_scatter_block(in, out, n, t, c->op, c->comm); break;
    case RH_GATHER: MPI_Gather(in, n, t, out, n, t, c->root, c->comm); break;
    case RH_SCATTER: MPI_Scatter(in, n, t, out, n, t, c->root, c->comm); break;
    case RH_ALLGATHER: MPI_Allgather(in, n, t, out, n, t, c->comm); break;
    case RH_ALLTOALL: MPI_Alltoall(in, n, t, out, n, t, c->comm); break;
    }
}

static void set_up(subject *s, MPI_Comm comm, rh_call call) {
    for (int i = 0; i < ROOM; i++) {
        s->in[i] = 100 * my_rank() + i;
        s->out[i] = -s->in[i] - 1;
    }
    s->call = (rh_collective){.call = call,
                              .input = s->in,
                              .output = s->out,
                              .count = ITEMS,
                              .type = MPI_INT,
                              .op = MPI_SUM,
                              .root = 1,
                              .comm = comm};
}

/* Leaves MPI's own result in `s->out`. Some of the counts are zero. */
static void ask_mpi(subject *s, bool is_vector) {
    rh_collective *c = &s->call;
    int rank = 0;
    int size = 0;
    if (c->comm == MPI_COMM_NULL) return;
    MPI_Comm_rank(c->comm, &rank);
    MPI_Comm_size(c->comm, &size);
    if (!is_vector) {
        call_plain(c);
        return;
    }
    bool pairwise = c->call == RH_ALLTOALL;
    for (int i = 0; i < size; i++) {
        s->in_counts[i] = pairwise ? (rank + 2 * i) % 3 : (i + 2) % 3;
        s->out_counts[i] = pairwise ? (i + 2 * rank) % 3 : (i + 2) % 3;
    }
    if (pairwise || c->call == RH_SCATTER) c->input_counts = s->in_counts;
    if (c->call != RH_SCATTER) c->output_counts = s->out_counts;
    call_vector(c, rank, size);
}

/* Returns where the step will put its result. */
static const int *describe(rh_step *step, subject *s, bool is_vector, bool waited, char letter) {
    const char name[] = {letter, 0};
    int *input = rh_step_upload(step, s->in, sizeof s->in);
    int *output = rh_step_upload(step, s->out, sizeof s->out);
    ask_mpi(s, is_vector);
    rh_collective own = s->call;
    own.input = input;
    own.output = output;
    own.memory = RH_DEVICE;
    rh_step_collective(step, name, &own);
    if (waited) rh_step_wait(step, (const char[]){letter, '.', 0}, name);
    return output;
}

enum { PLAIN = RH_ALLTOALL + 1, ALL = PLAIN + RH_ALLTOALL - RH_GATHER + 1 };

/* A step with every call, plain and in its vector form. */
typedef struct {
    rh_step *step;
    subject subjects[ALL];
    const int *results[ALL];
    int place;
} every_call;

/* As a digest, it is called after each checked step. An exclusive scan gives rank 0 nothing. */
static double compare_results(void *data) {
    const every_call *e = data;
    for (int i = 0; i < ALL; i++) {
        int result[ROOM];
        rh_step_transfer(e->step, result, e->results[i], sizeof result);
        if (i != RH_EXSCAN || e->place)
            assert_memory_equal(result, e->subjects[i].out, sizeof result);
    }
    return 0;
}

static void keep_state(void *data) { (void)data; }

static void compare_calls(MPI_Comm comm, const char *device, bool waited) {
    every_call e = {.step = create_step(device, RH_STAGE_ALWAYS)};
    rh_error error = {0};
    if (comm != MPI_COMM_NULL) MPI_Comm_rank(comm, &e.place);
    for (int i = 0; i < ALL; i++) {
        set_up(&e.subjects[i], comm, (rh_call)(i < PLAIN ? i : RH_GATHER + i - PLAIN));
        e.results[i] = describe(e.step, &e.subjects[i], i >= PLAIN, waited, (char)('a' + i));
    }
    commit(e.step);
    run(e.step);
    compare_results(&e);
    /* Timing checks a schedule with its calls passed through buffers of the library's own. */
    rh_step_hooks(e.step, &(rh_hooks){&e, keep_state, keep_state, compare_results});
    if (waited && strcmp(device, "emulated") == 0)
        assert_ok(rh_step_time(e.step, NULL, &error), &error);
    rh_step_free(e.step);
}

static MPI_Comm split(int colour, int key) {
    MPI_Comm comm = MPI_COMM_NULL;
    assert_int_equal(rank_count(), RANKS);
    MPI_Comm_split(MPI_COMM_WORLD, colour, key, &comm);
    return comm;
}

static void compare_on(MPI_Comm comm) {
    for (int waited = 0; waited < 2; waited++) {
        compare_calls(comm, "none", waited);
        compare_calls(comm, "emulated", waited);
    }
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
}

TEST(every_call_matches_mpi_on_all_ranks) { compare_on(split(0, 0)); }
TEST(every_call_matches_mpi_on_rows) { compare_on(split(my_rank() / 2, 0)); }
TEST(every_call_matches_mpi_on_reversed_columns) { compare_on(split(my_rank() % 2, -my_rank())); }
TEST(every_call_matches_mpi_on_reordered_ranks) { compare_on(split(0, (my_rank() + 1) % RANKS)); }
TEST(every_call_matches_mpi_where_a_rank_takes_no_part) {
    compare_on(split(my_rank() ? 0 : MPI_UNDEFINED, 0));
}

TEST(rows_and_columns_overlap_after_the_user_has_freed_them) {
    MPI_Comm comms[] = {split(my_rank() / 2, 0), split(my_rank() % 2, 0)};
    const char *names[][2] = {{"row", "row_done"}, {"column", "column_done"}};
    int bit = 1 << my_rank();
    int sums[2] = {0};
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    for (int i = 0; i < 2; i++)
        rh_step_collective(
            step, names[i][0],
            &(rh_collective){RH_ALLREDUCE, &bit, &sums[i], 1, MPI_INT, MPI_SUM, .comm = comms[i]});
    for (int i = 0; i < 2; i++) rh_step_wait(step, names[i][1], names[i][0]);
    commit(step);
    for (int i = 0; i < 2; i++) MPI_Comm_free(&comms[i]);
    run(step);
    assert_int_equal(sums[0], my_rank() / 2 ? 4 + 8 : 1 + 2);
    assert_int_equal(sums[1], my_rank() % 2 ? 2 + 8 : 1 + 4);
    rh_step_free(step);
}

TEST(the_graph_has_the_root_of_a_reordered_communicator_on_the_right_rank) {
    MPI_Comm reversed = split(0, -my_rank());
    rh_error error = {0};
    int value = 0;
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_collective(
        step, "spread",
        &(rh_collective){RH_BCAST, NULL, &value, 1, MPI_INT, .root = 1, .comm = reversed});
    rh_step_state(step, &value, 1, MPI_INT, RH_HOST);
    commit(step);
    assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
    assert_contains(text_of(scratch("graph.json")), "\"root\": 2");
    rh_step_free(step);
    MPI_Comm_free(&reversed);
}

TEST(a_row_that_disagrees_about_its_root_is_refused_on_all_ranks) {
    MPI_Comm row = split(my_rank() / 2, 0);
    rh_error error = {0};
    int value = 0;
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_collective(
        step, "spread",
        &(rh_collective){RH_BCAST, NULL, &value, 1, MPI_INT, .root = my_rank() == 3, .comm = row});
    assert_false(rh_step_commit(step, &error));
    assert_error(&error, RH_INVALID, "disagree about its root");
    rh_step_free(step);
    MPI_Comm_free(&row);
}

TEST(a_step_on_a_row_refuses_a_communicator_that_reaches_beyond_it) {
    MPI_Comm row = split(my_rank() / 2, 0);
    rh_error error = {0};
    rh_step *step = rh_step_create(row, "test", &(rh_options){.device = "none"}, &error);
    assert_ok(step, &error);
    rh_step_collective(step, "meet", &(rh_collective){RH_BARRIER, .comm = MPI_COMM_WORLD});
    assert_false(rh_step_commit(step, &error));
    assert_error(&error, RH_INVALID, "has ranks that the step has not");
    rh_step_free(step);
    MPI_Comm_free(&row);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_matches_mpi_on_all_ranks),
        cmocka_unit_test(every_call_matches_mpi_on_rows),
        cmocka_unit_test(every_call_matches_mpi_on_reversed_columns),
        cmocka_unit_test(every_call_matches_mpi_on_reordered_ranks),
        cmocka_unit_test(every_call_matches_mpi_where_a_rank_takes_no_part),
        cmocka_unit_test(rows_and_columns_overlap_after_the_user_has_freed_them),
        cmocka_unit_test(the_graph_has_the_root_of_a_reordered_communicator_on_the_right_rank),
        cmocka_unit_test(a_row_that_disagrees_about_its_root_is_refused_on_all_ranks),
        cmocka_unit_test(a_step_on_a_row_refuses_a_communicator_that_reaches_beyond_it),
    };
    return RUN_UNDER_MPI(tests);
}
