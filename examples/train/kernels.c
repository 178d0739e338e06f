/* The kernels of the train workload. Compiled as C, and again by nvcc. */
#include "kernels.h"

RH_KERNEL(forward_kernel, layer, a, index) {
    const double *row = a->weights + index % a->outputs * (a->inputs + 1);
    const double *in = a->below + index / a->outputs * a->inputs;
    double sum = row[a->inputs];
    for (size_t i = 0; i < a->inputs; i++) sum += row[i] * in[i];
    a->above[index] = activation(sum);
}

RH_KERNEL(loss_kernel, layer, a, index) {
    a->error[index] = (a->above[index] - a->targets[index]) * slope_at(a->above[index]);
}

RH_KERNEL(backward_kernel, layer, a, index) {
    const double *error = a->error + index / a->inputs * a->outputs;
    const double *column = a->weights + index % a->inputs;
    double sum = 0;
    for (size_t unit = 0; unit < a->outputs; unit++)
        sum += error[unit] * column[unit * (a->inputs + 1)];
    a->error_below[index] = sum * slope_at(a->below[index]);
}

RH_KERNEL(gradient_kernel, layer, a, index) {
    size_t unit = index / (a->inputs + 1), input = index % (a->inputs + 1);
    double sum = 0;
    for (size_t sample = 0; sample < a->samples; sample++)
        sum += a->error[sample * a->outputs + unit] *
               (input < a->inputs ? a->below[sample * a->inputs + input] : 1);
    a->gradient[index] = sum;
}

RH_KERNEL(update_kernel, layer, a, index) { a->weights[index] -= a->rate * a->total[index]; }
