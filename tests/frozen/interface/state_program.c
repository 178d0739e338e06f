/* A program for the functions that name a step's state, opt out of checks, and pool failures. */
#include "expect.h"

#include <rehearse/rehearse.h>

static int count_step(void *data, int piece, int pieces) {
    *(int *)data += piece == pieces - 1;
    return 0;
}

int main(void) {
    int steps = 0;
    MPI_Init(NULL, NULL);
    rh_step *step =
        rh_step_create(MPI_COMM_WORLD, "frozen", &(rh_options){.device = "none"}, &error);
    EXPECT(step);
    rh_step_cpu(step, "count", count_step, &steps);
    EXPECT(rh_step_commit(step, &error) && !rh_step_time(step, NULL, &error));
    rh_step_state(step, &steps, 1, MPI_INT, RH_HOST);
    rh_step_skip_checks(step);
    EXPECT(rh_step_time(step, NULL, &error) && rh_step_run(step, &error));
    EXPECT(rh_step_sync(step, &error) && steps == 1);
    rh_step_free(step);
    return MPI_Finalize();
}
