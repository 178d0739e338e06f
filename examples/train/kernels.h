/* The kernels of the train workload. Their pointers are to device memory. */
#ifndef EXAMPLES_TRAIN_KERNELS_H
#define EXAMPLES_TRAIN_KERNELS_H

#include <math.h>
#include <rehearse/kernel.h>

/** A dense layer, for a rank's samples. Activations and their gradients are [sample][unit]. A row
 *  of weights has one for each input, and then the bias. */
typedef struct {
    size_t samples, inputs, outputs;
    double *weights;
    double *gradient, *total;    /* of the weights: over this rank's samples, and over all */
    const double *below;         /* the activations that it takes */
    double *above;               /* and those that it gives */
    double *error_below, *error; /* the loss's gradients by the sums below, and by its own */
    const double *targets;       /* of the last layer */
    double rate;                 /* of learning, over the number of all samples */
} layer;

/** One index for each sample and output. */
RH_DECLARE_KERNEL(forward_kernel);

/** The same, for the gradient of half the squared error. */
RH_DECLARE_KERNEL(loss_kernel);

/** One index for each sample and input. */
RH_DECLARE_KERNEL(backward_kernel);

/** One index for each weight. */
RH_DECLARE_KERNEL(gradient_kernel);
RH_DECLARE_KERNEL(update_kernel);

/** Softsign, and its slope where it has that value. */
RH_KERNEL_FUNCTION double activation(double sum) { return sum / (1 + fabs(sum)); }
RH_KERNEL_FUNCTION double slope_at(double value) { return (1 - fabs(value)) * (1 - fabs(value)); }

#endif
