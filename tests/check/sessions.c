/* usage: check-sessions [wrong] alone|again|world_first|world_later|part|grow|deadlock
 * A program for three ranks that starts MPI with sessions. Prints "lacking" where there are none.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef RH_HAS_MPI_SESSION_INIT

static const char *chosen;
static int is(const char *name) { return strcmp(chosen, name) == 0; }

/* In "part", and at first in "grow", the last rank has one to itself. */
static MPI_Comm communicator_in(MPI_Session session, const char *tag) {
    MPI_Group all, some;
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    int is_part = is("part") || (is("grow") && strcmp(tag, "first") == 0);
    if (is_part && rank == 2)
        MPI_Group_incl(all, 1, &rank, &some);
    else
        MPI_Group_incl(all, is_part ? 2 : 3, (int[]){1, 0, 2}, &some);
    MPI_Comm_create_from_group(some, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    return comm;
}

static void communicate(MPI_Comm comm, int errs) {
    int rank = 0, size = 0, got = 0, sum = 0;
    MPI_Request request;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (is("deadlock")) MPI_Recv(&got, 1, MPI_INT, (rank + 1) % size, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm,
                 MPI_STATUS_IGNORE);
    MPI_Iallreduce(&got, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(&sum, 1, MPI_INT, errs && rank == 0, comm);
    if (sum != size * (size - 1) / 2) abort();
}

static void use_a_session(const char *tag, int errs) {
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comm = communicator_in(session, tag);
    communicate(comm, errs);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

/* MPICH leaves this undone in MPI_Finalize while any session is open. */
static int note_deletion(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)state;
    *(int *)value = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    chosen = argv[argc - 1];
    int errs = argc > 2;
    int key = MPI_KEYVAL_INVALID;
    MPI_Session outer;
    if (is("world_first")) MPI_Init(NULL, NULL);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &outer);
    use_a_session("first", errs && is("alone"));
    if (is("world_later")) {
        MPI_Init(NULL, NULL);
        communicate(MPI_COMM_WORLD, errs);
    }
    use_a_session("second", errs && !is("alone") && !is("world_later"));
    MPI_Session_finalize(&outer);
    if (is("world_first") || is("world_later")) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &key);
        MPI_Finalize();
        if (key != MPI_KEYVAL_INVALID) abort();
    }
    puts("finished");
}

#else

int main(void) { puts("lacking"); }

#endif
