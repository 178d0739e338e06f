/* The train workload: its parameters, its inputs and the check of its weights. */
#include "train.h"

#include <string.h>

static const rh_parameter PARAMETERS[] = {
    {"layers", "12", "dense layers"},
    {"width", "32", "units in a layer; every third has twice as many"},
    {"samples", "64", "that each rank trains on in a step"},
    {NULL, NULL, NULL},
};

enum { MOST_WIDTH = 2048, MOST_SAMPLES = 65536, KEPT_STEPS = 4 };

/* The reference costs as much as all ranks' steps together, so the first few are kept. */
typedef struct {
    train train;
    int known_count;
    double losses[KEPT_STEPS];
} checked_train;

static size_t weight_bytes(const train *t) {
    return first_weight(&t->network, -1) * sizeof(double);
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    train *t = &((checked_train *)state)->train;
    network *n = &t->network;
    if (!rh_setting_int(settings, "layers", 1, MOST_LAYERS, &n->layer_count, error) ||
        !rh_setting_int(settings, "width", 1, MOST_WIDTH, &n->width, error) ||
        !rh_setting_int(settings, "samples", 1, MOST_SAMPLES, &n->samples, error))
        return false;
    n->ranks = rh_step_ranks(step);
    t->step = step;
    train_describe(t);
    size_t sample_bytes = 3 * (size_t)n->samples * (size_t)n->width * sizeof(double);
    t->on_host = rh_step_allocate(step, RH_HOST, weight_bytes(t) + sample_bytes);
    t->reference = rh_step_allocate(step, RH_HOST, (KEPT_STEPS + 1) * weight_bytes(t));
    return true;
}

/* Each later step goes on from the weights of the one before, with new samples. */
static void prepare(void *state, int number) {
    const train *t = &((checked_train *)state)->train;
    const network *n = &t->network;
    size_t samples = (size_t)n->samples, inputs = units_at(n, 0),
           outputs = units_at(n, n->layer_count);
    double *targets = t->on_host + samples * inputs;
    for (size_t i = 0; i < samples; i++)
        make_sample(n, (size_t)rh_step_rank(t->step) * samples + i, number, t->on_host + i * inputs,
                    targets + i * outputs);
    rh_step_transfer(t->step, t->inputs, t->on_host, samples * inputs * sizeof(double));
    rh_step_transfer(t->step, t->targets, targets, samples * outputs * sizeof(double));
    if (number > 0) return;
    first_weights(n, t->on_host);
    rh_step_transfer(t->step, t->weights, t->on_host, weight_bytes(t));
}

/* The weights after step `number`. Steps beyond those that are kept share one more place. */
static const double *find_reference(checked_train *c, int number) {
    const train *t = &c->train;
    size_t count = first_weight(&t->network, -1);
    for (int next = c->known_count; next <= number; next++) {
        double *weights = t->reference + (size_t)(next < KEPT_STEPS ? next : KEPT_STEPS) * count;
        if (next == 0) first_weights(&t->network, weights);
        if (next > 0 && next <= KEPT_STEPS) memcpy(weights, weights - count, weight_bytes(t));
        double loss = serial_step(&t->network, next, weights);
        if (next < KEPT_STEPS) c->losses[c->known_count++] = loss;
    }
    return t->reference + (size_t)(number < KEPT_STEPS ? number : KEPT_STEPS) * count;
}

static void check_weights(void *state, int number, rh_check *check) {
    checked_train *c = state;
    const train *t = &c->train;
    const double *reference = find_reference(c, number);
    rh_step_transfer(t->step, t->on_host, t->weights, weight_bytes(t));
    for (size_t i = 0; i < weight_bytes(t) / sizeof(double); i++)
        rh_check_value(check, "weights", i, t->on_host[i], reference[i], 1e-12);
    if (number == 0) rh_check_figure(check, "loss", c->losses[0]);
}

const rh_workload rehearse_workload = {RH_WORKLOAD_VERSION,   "train", PARAMETERS,
                                       sizeof(checked_train), create,  prepare,
                                       check_weights,         NULL};
