/* Random legal schedules of a workload, on 1 to 4 streams, give the serial result. Every fifth
 * has random rewrites, where the workload allows any.
 *
 * usage: test-random-schedules DEVICE WORKLOAD [KEY=VALUE...] */
#include "tests/real/support/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SCHEDULES = 200, REWRITTEN_EVERY = 5 };

static int schedule_count(void) {
    const char *given = getenv("REHEARSE_TEST_SCHEDULES");
    return given ? (int)strtol(given, NULL, 10) : DEFAULT_SCHEDULES;
}

static bool random_schedules_give_the_serial_result(const job_options *options) {
    job *j = job_open(options);
    int right = 0;
    int most_streams = 0, rewritten = 0;
    for (; right < schedule_count(); right++) {
        int streams = 1 + right % JOB_MOST_STREAMS;
        if (!job_is_right(j, (right % REWRITTEN_EVERY == 1 ? job_draw_rewritten
                                                           : job_draw_schedule)(j, streams))) {
            job_say("schedule %d is wrong: %s\n", right, job_fault(j));
            job_say_schedule(j);
            break;
        }
        rewritten += job_has_rewrites(j);
        if (job_stream_count(j) > most_streams) most_streams = job_stream_count(j);
    }
    job_close(j);
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    job_say("%s, %d ranks, device %s%s: %d schedules right, on up to %d streams, %d rewritten\n",
            options->workload, ranks, options->device, options->gpu_aware ? ", GPU-aware" : "",
            right, most_streams, rewritten);
    bool has_streams = strcmp(options->device, "none") != 0;
    return right > 0 && right == schedule_count() && (most_streams > 1) == has_streams;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: test-random-schedules DEVICE WORKLOAD [KEY=VALUE...]\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);
    job_options options = {argv[1], argv[2], argv + 3, false};
    bool ok = random_schedules_give_the_serial_result(&options);
    options.gpu_aware = job_can_be_gpu_aware(options.device);
    if (options.gpu_aware) ok = random_schedules_give_the_serial_result(&options) && ok;
    MPI_Finalize();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
