/* The MPI programs that are traced: `traced-program NAME`. They know nothing of Rehearse. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ITERATIONS = 30, WORK_US = 10000, MANY = 100, THREADS = 2 };

static int rank, size, next, previous;
static const char *program;

/* Asleep, so that four ranks need no four cores. */
static void work(long time_us) { nanosleep(&(struct timespec){0, time_us * 1000}, NULL); }

static void require(int condition) {
    if (!condition) MPI_Abort(MPI_COMM_WORLD, 3);
}

static void reduce(void) {
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sum == size);
}

static void iterate(long first_us, long later_us, int from, int to) {
    for (int i = 0; i < ITERATIONS; i++) {
        work(i >= from && i < to ? later_us : first_us);
        int got = 0;
        MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &got, 1, MPI_INT, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(&rank, 1, MPI_INT, previous, 0, &got, 1, MPI_INT, next, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        reduce();
    }
}

static void balanced(void) { iterate(WORK_US, 0, 0, 0); }
static void slow_rank(void) { iterate(rank == 2 ? 3 * WORK_US : WORK_US, 0, 0, 0); }
static void slow_phase(void) { iterate(WORK_US, 6L * WORK_US, 12, 20); }

/* All work alike, but rank 1 sends after its work and the others before theirs. */
static void late_sender(void) {
    for (int i = 0, got = 0; i < ITERATIONS; i++) {
        if (rank == 1) work(2L * WORK_US);
        MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &got, 1, MPI_INT, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        if (rank != 1) work(2L * WORK_US);
        reduce();
    }
}

/* MANY messages of 4 bytes. */
static void many_at_once(MPI_Comm comm) {
    int got[MANY];
    MPI_Request requests[2 * MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[i]);
        MPI_Isend(&rank, 1, MPI_INT, next, i, comm, &requests[MANY + i]);
    }
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
    require(got[MANY - 1] == previous);
}

/* 5 messages of 16 bytes, each ended by another call. */
static void persistent(void) {
    double out[2] = {0}, in[2];
    MPI_Request requests[2];
    MPI_Recv_init(in, 2, MPI_DOUBLE, previous, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 2, MPI_DOUBLE, next, 7, MPI_COMM_WORLD, &requests[1]);
    for (int way = 0; way < 5; way++) {
        MPI_Startall(2, requests);
        for (int done = 0, count = 0, indices[2]; done < 2; done += count) {
            if (way == 0)
                count = MPI_Waitany(2, requests, indices, MPI_STATUS_IGNORE) == MPI_SUCCESS;
            if (way == 1) MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
            if (way == 2) MPI_Testany(2, requests, indices, &count, MPI_STATUS_IGNORE);
            if (way == 3) MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
            if (way == 4) MPI_Testall(2, requests, &count, MPI_STATUSES_IGNORE), count *= 2;
        }
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* No message, and 1,000 polls. */
static void in_vain(void) {
    int value = 0, flag = 0;
    MPI_Request request;
    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, previous, 99, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 1000; i++) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* 2 messages of 4 bytes: within a half whose ranks are reversed, and across to the other half. */
static void in_halves(void) {
    MPI_Comm half, across;
    int own = 0, value = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_rank(half, &own);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - own, 0, 1 - own, 0, half, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Ibarrier(half, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 3 - rank % 2, 5, &across);
    MPI_Message message;
    MPI_Isend(&own, 1, MPI_INT, own, 0, across, &request);
    MPI_Mprobe(own, 0, across, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&across);
    MPI_Comm_free(&half);
}

static void *in_thread(void *comm) {
    many_at_once(*(MPI_Comm *)comm);
    return NULL;
}

/* For four ranks. */
static void every_kind(void) {
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, in_thread, &comms[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    persistent();
    in_vain();
    in_halves();
    reduce();
}

static void crash(void) {
    for (int i = 0; i < 5; i++) reduce();
    if (rank == 1) raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Longer than a tracer may keep records in memory. */
static void crash_later(void) {
    for (int i = 0; i < 5; i++) reduce();
    for (int i = 0; i < 4; i++) work(500000);
    raise(SIGKILL);
}

static void give_up(void) {
    for (int i = 0; i < 5; i++) reduce();
    require(0);
}

/* The parents reduce once, and the two that they spawn twice. */
static void spawn(void) {
    MPI_Comm others;
    reduce();
    MPI_Comm_get_parent(&others);
    if (others == MPI_COMM_NULL)
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &others, MPI_ERRCODES_IGNORE);
    else
        reduce();
    MPI_Barrier(others);
    MPI_Comm_disconnect(&others);
}

static void one_sided(void) {
    int *exposed = NULL;
    MPI_Win window;
    MPI_Win_allocate(sizeof rank, sizeof rank, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed,
                     &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* The receive is seen to be complete, and then freed instead of waited for. */
static void freed_receive(void) {
    int got = -1;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    for (int is_done = 0; !is_done;) MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static int send_at_finalize(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
}

/* For two ranks. One does not reach MPI_Finalize until the other has sent from within it. */
static void last_word(void) {
    int key = MPI_KEYVAL_INVALID, got = -1;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_finalize, &key, NULL);
    if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    if (rank == 1) MPI_Recv(&got, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double thread_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Prints the processor time of a call, in microseconds. */
static void many_calls(void) {
    enum { TURNS = 100000, CALLS_A_TURN = 5 };
    double start_us = thread_time_us();
    for (int i = 0, got = 0; i < TURNS; i++) {
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&i, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        reduce();
    }
    printf("%.4f us a call\n", (thread_time_us() - start_us) / TURNS / CALLS_A_TURN);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } PROGRAMS[] = {{"balanced", balanced},     {"slow-rank", slow_rank},
                    {"slow-phase", slow_phase}, {"late-sender", late_sender},
                    {"every-kind", every_kind}, {"crash", crash},
                    {"many-calls", many_calls}, {"crash-later", crash_later},
                    {"abort", give_up},         {"spawn", spawn},
                    {"one-sided", one_sided},   {"reduce", reduce},
                    {"last-word", last_word},   {"freed-receive", freed_receive}};
    int provided = 0, wants_threads = argc == 2 && strcmp(argv[1], "every-kind") == 0;
    MPI_Init_thread(&argc, &argv, wants_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    program = argv[0];
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (size_t i = 0; argc == 2 && i < sizeof PROGRAMS / sizeof *PROGRAMS; i++)
        if (strcmp(argv[1], PROGRAMS[i].name) == 0) PROGRAMS[i].run();
    return MPI_Finalize();
}
