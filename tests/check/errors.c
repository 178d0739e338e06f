/* usage: check-errors [send|receive]
 * For two ranks. Rank 0 makes calls that MPI refuses, and prints what each returns and what its
 * error handler is told. With an argument it makes one, and the error is fatal. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static MPI_Comm comm;
static int words[2];

/* Open MPI names the call here, and MPICH in the error's text. */
static void handle(MPI_Comm *blamed, int *error, ...) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(*error, text, &(int){0});
    const char *call = text;
#ifdef OPEN_MPI
    va_list more;
    va_start(more, error);
    call = va_arg(more, const char *);
    va_end(more);
#endif
    printf("handler of %s %s\n", *blamed == comm ? "the call's communicator" : "another", call);
}

static void show(const char *call, int result) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(result, text, &(int){0});
    printf("%.*s %s: %s\n", (int)strcspn(call, "("), call, result ? "fails" : "works", text);
}
#define SHOW(call) show(#call, call)

static void pass_bad_arguments(void) {
    MPI_Request request;
    MPI_Message message;
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    SHOW(MPI_Send(words, -1, MPI_INT, 1, 0, comm));
    SHOW(MPI_Send(words, 1, MPI_INT, 2, 0, comm));
    SHOW(MPI_Send(words, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm));
    SHOW(MPI_Send(NULL, 1, MPI_INT, 1, 0, comm));
    SHOW(MPI_Send(words, 1, MPI_INT, 1, 0, MPI_COMM_NULL));
    SHOW(MPI_Ssend(words, 1, MPI_INT, 1, -5, comm));
    SHOW(MPI_Rsend(words, 1, uncommitted, 1, 0, comm));
    SHOW(MPI_Isend(words, -1, MPI_INT, 1, 0, comm, &request));
    SHOW(MPI_Send_init(words, 1, MPI_INT, 2, 0, comm, &request));
    SHOW(MPI_Recv(words, -1, MPI_INT, 1, 9, comm, MPI_STATUS_IGNORE));
    SHOW(MPI_Recv(words, 1, MPI_DATATYPE_NULL, 1, 9, comm, MPI_STATUS_IGNORE));
    SHOW(MPI_Probe(2, 0, comm, MPI_STATUS_IGNORE));
    SHOW(MPI_Mprobe(1, -5, comm, &message, MPI_STATUS_IGNORE));
    SHOW(MPI_Sendrecv(words, -1, MPI_INT, 1, 0, words + 1, 1, MPI_INT, 1, 9, comm,
                      MPI_STATUS_IGNORE));
    SHOW(MPI_Sendrecv(words, 1, MPI_INT, 1, 0, words + 1, 1, MPI_INT, 2, 9, comm,
                      MPI_STATUS_IGNORE));
#ifdef RH_HAS_MPI_SEND_C
    SHOW(MPI_Send_c(words, -1, MPI_INT, 1, 0, comm));
#endif
    MPI_Type_free(&uncommitted);
}

static MPI_Request *posted(void) {
    static MPI_Request request;
    MPI_Irecv(words, 1, MPI_INT, 1, 0, comm, &request);
    return &request;
}

static void receive_too_little(void) {
    int index = 0, count = 0;
    MPI_Status status;
    SHOW(MPI_Recv(words, 1, MPI_INT, 1, 0, comm, &status));
    SHOW(MPI_Sendrecv(&index, 1, MPI_INT, 1, 1, words, 1, MPI_INT, 1, 0, comm, &status));
    SHOW(MPI_Wait(posted(), &status));
    SHOW(MPI_Waitall(1, posted(), &status));
    SHOW(MPI_Waitany(1, posted(), &index, &status));
    SHOW(MPI_Waitsome(1, posted(), &count, &index, &status));
}

static void send_too_much(int times) {
    for (int i = 0; i < times; i++) MPI_Send(words, 2, MPI_INT, 0, 0, comm);
}

static void handle_errors(int rank) {
    MPI_Errhandler handlers[2] = {MPI_ERRORS_RETURN};
    MPI_Comm_create_errhandler(handle, &handlers[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_set_errhandler(comm, handlers[i]);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handlers[i]);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, handlers[i]);
        if (rank == 0) pass_bad_arguments();
        if (rank == 0) receive_too_little();
        if (rank == 1) send_too_much(6);
        if (rank == 1) MPI_Recv(words, 1, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
    }
    MPI_Errhandler_free(&handlers[1]);
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    if (argc == 1)
        handle_errors(rank);
    else if (rank == 1)
        send_too_much(1);
    else if (strcmp(argv[1], "send") == 0)
        MPI_Send(words, -3, MPI_INT, 1, 0, comm); /* the fatal send */
    else
        MPI_Recv(words, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE); /* the fatal receive */
    MPI_Comm_free(&comm);
    MPI_Finalize();
}
