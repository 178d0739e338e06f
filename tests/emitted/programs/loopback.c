/* A user's program round the emitted code of loopback.graph.json. It prints what the comparison
 * says. It receives less than it has room for, into a datatype with gaps, whose rest must stay. */
#include "emitted.c"

static double source[2] = {1, 2}, received[5] = {0, 7, 0, 7, 7}, sum, total[3];

static int use(void *data, int piece, int pieces) {
    (void)data, (void)piece, (void)pieces;
    total[0] += received[0] + received[2];
    total[1] += sum;
    total[2] += received[1] + received[4];
    return 0;
}

int main(void) {
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Request requests[3];
    MPI_Init(NULL, NULL);
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    loopback_message out = {source, 2, MPI_DOUBLE, 0};
    loopback_message in[] = {{received, 1, every_other, 0}, {total, 3, MPI_DOUBLE, MPI_PROC_NULL}};
    loopback_ops ops = {.comm = MPI_COMM_WORLD,
                        .op_send = {&out, 1, requests},
                        .op_recv = {in, 2, requests + 1},
                        .op_sum = {source, &sum, 1, MPI_DOUBLE, MPI_SUM, .comm = MPI_COMM_WORLD},
                        .op_use = {use, NULL}};
    loopback_step_array state = {.name = "total", .buffer = total, .count = 3, .type = MPI_DOUBLE};
    char message[loopback_MESSAGE_SIZE];
    loopback_step_compare(&ops, &state, 1, 1, message);
    puts(message);
    MPI_Type_free(&every_other);
    return MPI_Finalize();
}
