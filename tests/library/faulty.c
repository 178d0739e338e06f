/* A workload with a fault of the caller's choosing: doubled = 2 x input, result = doubled + 1. */
#include <rehearse/workload.h>
#include <string.h>

enum { CELLS = 16 };

static const rh_parameter PARAMETERS[] = {
    {"fault", "none", "none, dependence, alternative, pieces, body or inputs"},
    {NULL, NULL, NULL},
};

typedef struct {
    double input[CELLS], doubled[CELLS], result[CELLS];
    const char *fault;
} chain;

static bool has(const chain *c, const char *fault) { return strcmp(c->fault, fault) == 0; }

static int produce(void *data, int piece, int pieces) {
    chain *c = data;
    int width = CELLS / pieces;
    int end = has(c, "pieces") ? piece * width + width : CELLS * (piece + 1) / pieces;
    int begin = has(c, "pieces") ? piece * width : CELLS * piece / pieces;
    for (int i = begin; i < end; i++) c->doubled[i] = 2 * c->input[i];
    return 0;
}

static int consume(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    chain *c = data;
    for (int i = 0; i < CELLS; i++) c->result[i] = c->doubled[i] + !has(c, "body");
    return 0;
}

static int idle(void *data, int piece, int pieces) {
    (void)data, (void)piece, (void)pieces;
    return 0;
}

/* Uses the result as scratch space, which does no harm before it is computed. */
static int borrow(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    ((chain *)data)->result[0] = -1;
    return 0;
}

#define ON_DEVICE(body)                                     \
    static int body##_on_device(void *data, void *stream) { \
        (void)stream;                                       \
        return body(data, 0, 1);                            \
    }
ON_DEVICE(produce)
ON_DEVICE(consume)
ON_DEVICE(idle)

static void add(chain *c, rh_step *step, const char *name, rh_cpu_body cpu, rh_gpu_body gpu) {
    if (strcmp(rh_step_device(step), "none") == 0)
        rh_step_cpu(step, name, cpu, c);
    else
        rh_step_gpu(step, name, gpu, c);
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    (void)error;
    chain *c = state;
    c->fault = rh_setting(settings, "fault");
    add(c, step, "first", idle, idle_on_device);
    add(c, step, "produce", produce, produce_on_device);
    rh_step_pieces(step, 4);
    add(c, step, "middle", idle, idle_on_device);
    if (has(c, "alternative")) {
        rh_step_choice(step, "scratch");
        rh_step_cpu(step, "own", idle, c);
        rh_step_cpu(step, "borrow", borrow, c);
        rh_step_end(step);
    }
    add(c, step, "consume", consume, consume_on_device);
    if (!has(c, "dependence")) rh_step_after(step, "produce");
    add(c, step, "last", idle, idle_on_device);
    return true;
}

static void prepare(void *state, int number) {
    chain *c = state;
    if (has(c, "inputs")) number = 0;
    for (int i = 0; i < CELLS; i++) c->input[i] = 100 * number + i;
}

static void check_result(void *state, int number, rh_check *check) {
    const chain *c = state;
    if (has(c, "inputs")) number = 0;
    for (int i = 0; i < CELLS; i++)
        rh_check_value(check, "result", (size_t)i, c->result[i], 2 * (100 * number + i) + 1, 0);
}

const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "faulty", PARAMETERS, sizeof(chain), create, prepare, check_result, NULL};
