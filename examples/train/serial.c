/* The data of the train workload, and its reference: backpropagation one sample at a time. */
#include "train.h"

#include <stdlib.h>

/* From -1 to 1. */
static double noise(size_t a, size_t b) {
    unsigned code = (unsigned)(a * 40503 + b * 7919 + 1) * 2654435761U;
    return (((code ^ code >> 15) * 2246822519U) >> 8) / 8388608.0 - 1;
}

/* Softsign flattens what it is given, so these are larger than is usual for tanh. */
void first_weights(const network *n, double *weights) {
    for (int index = 0; index < n->layer_count; index++) {
        double *own = weights + first_weight(n, index);
        for (size_t i = 0; i < weight_count(n, index); i++)
            own[i] = 3 * noise(i, (size_t)index) / sqrt((double)units_at(n, index));
    }
}

/* The network is to learn the product of each input and its neighbour. */
void make_sample(const network *n, size_t sample, int number, double *inputs, double *targets) {
    size_t count = units_at(n, 0);
    for (size_t i = 0; i < count; i++)
        inputs[i] = noise(sample * count + i, (size_t)number + MOST_LAYERS);
    for (size_t i = 0; i < units_at(n, n->layer_count); i++)
        targets[i] = inputs[i % count] * inputs[(i + 1) % count] / 2;
}

/* `values` and `errors` have a row of `widest` for each level. Returns the sample's loss. */
static double add_sample(const network *n, const double *weights, double *values, double *errors,
                         double *gradients) {
    size_t widest = 2 * (size_t)n->width, last = (size_t)n->layer_count * widest;
    for (int index = 0; index < n->layer_count; index++) {
        const double *weight = weights + first_weight(n, index),
                     *in = values + (size_t)index * widest;
        for (size_t unit = 0; unit < units_at(n, index + 1); unit++) {
            double sum = 0;
            for (size_t i = 0; i < units_at(n, index); i++) sum += *weight++ * in[i];
            values[(size_t)(index + 1) * widest + unit] = activation(sum + *weight++);
        }
    }
    double loss = 0;
    for (size_t unit = last; unit < last + units_at(n, n->layer_count); unit++) {
        errors[unit] = values[unit] - errors[unit];
        loss += errors[unit] * errors[unit] / 2;
    }
    for (int index = n->layer_count - 1; index >= 0; index--) {
        size_t at = first_weight(n, index), below = (size_t)index * widest;
        for (size_t i = 0; i < widest; i++) errors[below + i] = 0;
        for (size_t unit = below + widest; unit < below + widest + units_at(n, index + 1); unit++) {
            double error = errors[unit] * slope_at(values[unit]);
            for (size_t i = below; i < below + units_at(n, index); i++, at++) {
                gradients[at] += error * values[i];
                errors[i] += error * weights[at];
            }
            gradients[at++] += error;
        }
    }
    return loss;
}

double serial_step(const network *n, int number, double *weights) {
    size_t widest = 2 * (size_t)n->width, rows = (size_t)(n->layer_count + 1) * widest;
    size_t count = first_weight(n, -1), samples = (size_t)n->samples * (size_t)n->ranks;
    double *values = calloc(2 * rows + count, sizeof *values), loss = 0;
    if (!values) return NAN;
    double *errors = values + rows, *gradients = errors + rows;
    for (size_t sample = 0; sample < samples; sample++) {
        make_sample(n, sample, number, values, errors + rows - widest);
        loss += add_sample(n, weights, values, errors, gradients);
    }
    for (size_t i = 0; i < count; i++) weights[i] -= LEARNING_RATE / (double)samples * gradients[i];
    free(values);
    return loss / (double)samples;
}
