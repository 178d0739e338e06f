/* The ops of one step: forwards through the layers, backwards, and for each layer the sum of its
 * gradients over the ranks and its update. Which sums travel together is left to the search. */
#include "train.h"

#include <stdio.h>

enum { MOST_PIECES = 8 };

typedef struct {
    char text[32];
} name;

static name named(const char *what, int index) {
    name n;
    snprintf(n.text, sizeof n.text, "%s_%d", what, index);
    return n;
}

static double *allocate(const train *t, size_t count) {
    return rh_step_allocate(t->step, RH_DEVICE, count * sizeof(double));
}

static void add_kernel(rh_step *step, name op, const rh_kernel *kernel, size_t count,
                       const layer *l) {
    rh_step_kernel(step, op.text, kernel, count, l);
    rh_step_pieces(step, MOST_PIECES);
    rh_step_capturable(step);
}

static void describe_forward(const train *t, const layer *l, int index) {
    add_kernel(t->step, named("forward", index), &forward_kernel, l->samples * l->outputs, l);
    if (index) rh_step_after(t->step, named("forward", index - 1).text);
}

/* The last layer's error comes from the loss, and each other's from the layer above it. */
static void describe_backward(const train *t, const layer *l, int index) {
    rh_step *step = t->step;
    size_t count = weight_count(&t->network, index);
    name error =
        index == t->network.layer_count - 1 ? (name){"loss"} : named("backward", index + 1);
    add_kernel(step, named("gradient", index), &gradient_kernel, count, l);
    rh_step_after(step, error.text);
    rh_step_collective(step, named("sum", index).text,
                       &(rh_collective){RH_ALLREDUCE, l->gradient, l->total, (int)count, MPI_DOUBLE,
                                        MPI_SUM, .memory = RH_DEVICE});
    rh_step_fuse(step, "gradients");
    rh_step_after(step, named("gradient", index).text);
    rh_step_wait(step, named("summed", index).text, named("sum", index).text);
    if (!index) return;
    add_kernel(step, named("backward", index), &backward_kernel, l->samples * l->inputs, l);
    rh_step_after(step, error.text);
}

static void describe_update(const train *t, const layer *l, int index) {
    add_kernel(t->step, named("update", index), &update_kernel, weight_count(&t->network, index),
               l);
    rh_step_after(t->step, named("summed", index).text);
    if (index) rh_step_after(t->step, named("backward", index).text); /* which reads the weights */
}

void train_describe(train *t) {
    const network *n = &t->network;
    size_t samples = (size_t)n->samples, count = first_weight(n, -1);
    int last = n->layer_count - 1;
    t->weights = allocate(t, count);
    t->inputs = allocate(t, samples * units_at(n, 0));
    t->targets = allocate(t, samples * units_at(n, n->layer_count));
    double *gradients = allocate(t, count), *totals = allocate(t, count);
    if (!totals) return;
    layer layers[MOST_LAYERS] = {{0}};
    for (int index = 0; index <= last; index++) {
        size_t first = first_weight(n, index), outputs = units_at(n, index + 1);
        layers[index] = (layer){.samples = samples,
                                .inputs = units_at(n, index),
                                .outputs = outputs,
                                .weights = t->weights + first,
                                .gradient = gradients + first,
                                .total = totals + first,
                                .below = index ? layers[index - 1].above : t->inputs,
                                .above = allocate(t, samples * outputs),
                                .error_below = index ? layers[index - 1].error : NULL,
                                .error = allocate(t, samples * outputs),
                                .targets = t->targets,
                                .rate = LEARNING_RATE / ((double)n->samples * n->ranks)};
        describe_forward(t, &layers[index], index);
    }
    add_kernel(t->step, (name){"loss"}, &loss_kernel, samples * layers[last].outputs,
               &layers[last]);
    rh_step_after(t->step, named("forward", last).text);
    for (int index = last; index >= 0; index--) describe_backward(t, &layers[index], index);
    for (int index = last; index >= 0; index--) describe_update(t, &layers[index], index);
}
