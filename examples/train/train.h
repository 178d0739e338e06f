/* The train workload: one step of gradient descent on a small dense network, with data parallelism.
 * Every rank has all the weights and its own samples. ops.c describes the step, and train.c checks
 * it against serial.c, which trains on all ranks' samples in one loop. */
#ifndef EXAMPLES_TRAIN_TRAIN_H
#define EXAMPLES_TRAIN_TRAIN_H

#include "kernels.h"

#include <rehearse/workload.h>

enum { MOST_LAYERS = 64 };
#define LEARNING_RATE 0.1

/** The weights of all layers lie end to end, those of the last first, as their gradients come. */
typedef struct {
    int layer_count, width, samples, ranks; /* `samples` is a rank's */
} network;

/** The activations that layer `level` takes. Every third is twice as wide, so that sizes differ. */
static inline size_t units_at(const network *n, int level) {
    return (size_t)n->width * (level % 3 == 2 ? 2 : 1);
}

static inline size_t weight_count(const network *n, int index) {
    return units_at(n, index + 1) * (units_at(n, index) + 1);
}

/** Where a layer's weights begin. With -1, how many there are in all. */
static inline size_t first_weight(const network *n, int index) {
    size_t first = 0;
    for (int later = index + 1; later < n->layer_count; later++) first += weight_count(n, later);
    return first;
}

void first_weights(const network *n, double *weights);

/** The inputs and the targets of a sample, which is counted over all ranks, in step `number`. */
void make_sample(const network *n, size_t sample, int number, double *inputs, double *targets);

/** Takes the weights through step `number`, and returns its loss before that. NaN if memory runs
 *  out. */
double serial_step(const network *n, int number, double *weights);

typedef struct {
    rh_step *step;
    network network;
    double *weights, *inputs, *targets; /* in device memory */
    double *on_host, *reference;        /* room for any of those; for the weights */
} train;

/** Allocates the arrays and adds the ops. */
void train_describe(train *t);

#endif
