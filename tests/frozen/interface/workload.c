/* A workload for release 0.1 of workload.h: the ranks add up `factor` times the step's number. */
#include <rehearse/workload.h>
#include <string.h>

typedef struct {
    int factor, ranks;
    double input, term, sum;
} adder;

static int multiply(void *data, int piece, int pieces) {
    adder *a = data;
    if (piece == pieces - 1) a->term = a->factor * a->input;
    return 0;
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    adder *a = state;
    a->ranks = rh_step_ranks(step);
    rh_step_cpu(step, "multiply", multiply, a);
    rh_step_collective(step, "sum",
                       &(rh_collective){RH_ALLREDUCE, &a->term, &a->sum, 1, MPI_DOUBLE, MPI_SUM,
                                        .memory = RH_HOST});
    rh_step_after(step, "multiply");
    if (strcmp(rh_setting(settings, "word"), "usual") != 0) return RH_REFUSE(error, "no default");
    return rh_setting_int(settings, "factor", 1, 9, &a->factor, error);
}

static void prepare(void *state, int number) { ((adder *)state)->input = number + 1; }

static void check_sum(void *state, int number, rh_check *check) {
    const adder *a = state;
    if (rh_check_value(check, "sum", 0, a->sum, a->ranks * a->factor * (number + 1), 0) && !number)
        rh_check_figure(check, "first_sum", a->sum);
}

static void destroy(void *state) { ((adder *)state)->factor = 0; }

static const rh_parameter PARAMETERS[] = {
    {"factor", "1", "of each term"}, {"word", "usual", "must be left alone"}, {NULL, NULL, NULL}};

const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "adder", PARAMETERS, sizeof(adder), create, prepare, check_sum, destroy};
