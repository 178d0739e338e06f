/* A workload that only tells, by failing, how many work queues CUDA would give it. */
#include <rehearse/workload.h>
#include <stdio.h>
#include <stdlib.h>

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    (void)state, (void)step, (void)settings;
    const char *count = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    error->status = RH_FAILED;
    snprintf(error->message, sizeof error->message, "it has %s queues", count ? count : "8");
    return false;
}

static void prepare(void *state, int number) { (void)state, (void)number; }

static void check(void *state, int number, rh_check *checked) {
    (void)state, (void)number, (void)checked;
}

const rh_workload rehearse_workload = {.version = RH_WORKLOAD_VERSION,
                                       .name = "queues",
                                       .parameters = (const rh_parameter[]){{NULL, NULL, NULL}},
                                       .state_size = 1,
                                       .create = create,
                                       .prepare = prepare,
                                       .check = check};
