/* What joins emitted code to the harness. It includes none of Rehearse's headers. */
#ifndef RH_TESTS_EMITTED_BINDING_H
#define RH_TESTS_EMITTED_BINDING_H

#include <mpi.h>

/** An op's callbacks and buffers. The lists have the layouts that emitted code declares. */
typedef struct {
    int (*run)(void *data, int piece, int pieces);
    int (*launch)(void *data, void *stream);
    void *data, *event;
    const void *list; /* of spans or messages */
    int count;
    MPI_Request *requests;
    const void *input;
    void *output;
    MPI_Datatype type;
    MPI_Op op;
    int root;
    MPI_Comm comm;
    const int *input_counts, *input_offsets, *output_counts, *output_offsets;
    const void *incoming;
    int (*launch_chunk)(void *data, void *stream, int chunk, int chunks);
    size_t grain;
} binding;

/** The glue has one of these, named `glue`. Its functions call the emitted ones on its struct. */
typedef struct {
    void (*bind)(MPI_Comm comm);
    int (*step)(void), (*step_as_described)(void), (*guarded)(void), (*drain)(void);
    int (*create)(void);
    void (*free)(void);
    int (*compare)(int *on_device, char *message);
} glue_functions;

#define EXPORTED __attribute__((visibility("default")))

/* The harness has these. */
EXPORTED binding harness_bind(const char *op);
EXPORTED void *harness_stream(int index);

#define BIND_cpu(to, b) ((to).run = (b).run, (to).data = (b).data)
#define BIND_gpu(to, b) ((to).launch = (b).launch, (to).data = (b).data)
#define BIND_copy(to, b) ((to).spans = (b).list, (to).count = (b).count)
#define BIND_messages(to, b) \
    ((to).messages = (b).list, (to).count = (b).count, (to).requests = (b).requests)
#define BIND_exchange(to, b) ((to).outgoing = (b).list, (to).incoming = (b).incoming)
#define BIND_collective(to, b)                                                           \
    ((to).input = (b).input, (to).output = (b).output, (to).count = (b).count,           \
     (to).type = (b).type, (to).op = (b).op, (to).root = (b).root, (to).comm = (b).comm, \
     (to).input_counts = (b).input_counts, (to).input_offsets = (b).input_offsets,       \
     (to).output_counts = (b).output_counts, (to).output_offsets = (b).output_offsets)
#define BIND_nccl_messages(to, b) ((to).messages = (b).list, (to).count = (b).count)
#define BIND_nccl_exchange BIND_exchange
#define BIND_nccl_collective BIND_collective

#endif
