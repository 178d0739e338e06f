/* What the hand-written steps get from a workload: its kernels and its arrays, by name. */
#ifndef BENCH_HAND_WRITTEN_STEPS_H
#define BENCH_HAND_WRITTEN_STEPS_H

#include <mpi.h>
#include <stdbool.h>

enum { MOST_PEERS = 32 };

/** `run` is NULL where this rank has no such kernel. */
typedef struct {
    int (*run)(void *data, int piece, int pieces);
    void *data;
} kernel;

typedef struct {
    int count;
    struct {
        void *address;
        int count;
        MPI_Datatype type;
        int peer;
    } items[MOST_PEERS];
} messages;

/** Doubles to add up over all ranks. */
typedef struct {
    const double *input;
    double *output;
    int count;
} sums;

/* These take a name as printf() does. */
__attribute__((format(printf, 1, 2))) kernel find_kernel(const char *format, ...);
__attribute__((format(printf, 1, 2))) messages find_messages(const char *format, ...);
__attribute__((format(printf, 1, 2))) sums find_sums(const char *format, ...);

typedef void (*step_function)(void);

/** Looks up all that the workload's step needs. NULL if none is written. */
step_function prepare_by_hand(const char *workload);

#endif
