/* A user's program, for the tests that go between the library and the commands. For four ranks.
 *
 *     program measure FILE | load PATH | tune PATH
 *
 * It takes its locale from the environment, and prints which alternative its last step used. */
#include <locale.h>
#include <rehearse/rehearse.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { TUNING_STEPS = 6 * 24 + 48, SLOW_NS = 10000000 };

typedef struct {
    int rank;
    double values[4];
    const char *used;
} model;

static int slow(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    ((model *)data)->used = "slow";
    return nanosleep(&(struct timespec){0, SLOW_NS}, NULL);
}

static int fast(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    ((model *)data)->used = "fast";
    return 0;
}

static bool describe(model *m, rh_step *step, rh_error *error) {
    const char *names[] = {"rows", "columns", "some"};
    int colours[] = {m->rank / 2, m->rank % 2, m->rank ? 0 : MPI_UNDEFINED};
    MPI_Comm comms[3];
    rh_step_choice(step, "way");
    rh_step_cpu(step, "slow", slow, m);
    rh_step_cpu(step, "fast", fast, m);
    rh_step_end(step);
    for (int i = 0; i < 3; i++) {
        MPI_Comm_split(MPI_COMM_WORLD, colours[i], 0, &comms[i]);
        rh_step_collective(step, names[i],
                           &(rh_collective){RH_ALLREDUCE, m->values, &m->values[i + 1], 1,
                                            MPI_DOUBLE, MPI_SUM, .comm = comms[i]});
    }
    rh_step_wait(step, "columns_done", "columns");
    rh_step_state(step, m->values, 4, MPI_DOUBLE, RH_HOST);
    bool ok = rh_step_commit(step, error);
    for (int i = 0; i < 3; i++)
        if (comms[i] != MPI_COMM_NULL) MPI_Comm_free(&comms[i]);
    return ok;
}

static bool act(rh_step *step, const char *action, const char *path, rh_error *error) {
    if (strcmp(action, "measure") == 0) return rh_step_measure(step, path, error);
    if (strcmp(action, "load") == 0) return rh_step_load(step, path, error);
    bool ok = rh_step_add_candidates(step, path, error) && rh_step_tune(step, TUNING_STEPS, error);
    for (int i = 0; ok && i < TUNING_STEPS; i++) ok = rh_step_run(step, error);
    return ok;
}

int main(int count, char **words) {
    if (count != 3) return RH_INVALID;
    model m = {0};
    rh_error error = {0};
    rh_outcome outcome = {0};
    setlocale(LC_ALL, "");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &m.rank);
    rh_step *step = rh_step_create(MPI_COMM_WORLD, "grid", &(rh_options){.device = "none"}, &error);
    bool ok = step && describe(&m, step, &error) && act(step, words[1], words[2], &error) &&
              rh_step_run(step, &error);
    if (ok) rh_step_outcome(step, &outcome);
    if (ok && m.rank == 0)
        printf("{\"used\": \"%s\", \"candidates\": %d, \"decimal_mark\": \"%s\"}\n", m.used,
               outcome.count, localeconv()->decimal_point);
    if (!ok) fprintf(stderr, "%s\n", error.message);
    rh_step_free(step);
    MPI_Finalize();
    return !ok;
}
