/* synthetic-trace FOLDER RANKS EVENTS [NAME] writes the trace of a made-up stencil code on a ring,
 * a file a rank. One rank, a third of the way round, is slow, and all are slow for a tenth of the
 * run. NAME is for the region in which they are slow. */
#include "base/memory.h"
#include "base/os/file.h"
#include "base/random.h"
#include "trace/encode.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEP, IRECV, PACK, ISEND, INTERIOR, WAITALL, BOUNDARY, ALLREDUCE, EVENTS_A_STEP = 10 };

static const struct {
    const char *name;
    rh_activity activity;
} REGIONS[] = {{"step", RH_ACTIVITY_WORK},     {"MPI_Irecv", RH_ACTIVITY_MESSAGES},
               {"pack", RH_ACTIVITY_WORK},     {"MPI_Isend", RH_ACTIVITY_MESSAGES},
               {"interior", RH_ACTIVITY_WORK}, {"MPI_Waitall", RH_ACTIVITY_MESSAGES},
               {"boundary", RH_ACTIVITY_WORK}, {"MPI_Allreduce", RH_ACTIVITY_COLLECTIVE}};

typedef struct {
    int ranks, steps;
    const char *slow_name;
    double *starts_us; /* of each step, and the end of the last */
} run;

/* Moments of a rank's step, from its start. */
typedef struct {
    double packed_us, computed_us, received_us, finished_us;
} moments;

static double noisy(double time_us, int rank, int step, int region) {
    rh_random random = {rh_hash(rh_hash((uint64_t)rank, (uint64_t)step << 8), (uint64_t)region)};
    return time_us * (0.97 + 0.06 * rh_random_fraction(&random));
}

static int neighbour(const run *r, int rank, int side) {
    return (rank + (side ? 1 : r->ranks - 1)) % r->ranks;
}

static double packed_us(int rank, int step) { return 2 + noisy(50, rank, step, PACK); }

static moments moments_of(const run *r, int rank, int step) {
    double factor = (rank == r->ranks / 3 ? 1.5 : 1) + 2 * (step * 10 / r->steps == 6);
    moments m = {.packed_us = packed_us(rank, step)};
    m.computed_us = m.packed_us + 2 + noisy(800 * factor, rank, step, INTERIOR);
    m.received_us = m.computed_us + 5;
    m.finished_us = m.received_us + noisy(100, rank, step, BOUNDARY);
    return m;
}

static void work(rh_encoder *e, int region, double start_us, double end_us) {
    rh_encode_begin(e, region, start_us);
    rh_encode_end(e, end_us);
}

static void post(rh_encoder *e, const run *r, int rank, bool sends, double start_us) {
    for (int side = 0; side < 2; side++) {
        rh_encode_begin(e, sends ? ISEND : IRECV, start_us + side);
        rh_encode_operation(
            e,
            (rh_record){sends ? RH_RECORD_SEND : RH_RECORD_RECEIVE, RH_MODE_IMMEDIATE,
                        2 * sends + side},
            (rh_envelope){.bytes = 65536, .self = rank, .peer = neighbour(r, rank, side)});
        rh_encode_end(e, start_us + side + 1);
    }
}

static void encode_step(rh_encoder *e, const run *r, int rank, int step) {
    moments m = moments_of(r, rank, step);
    double at_us = r->starts_us[step];
    rh_encode_begin(e, STEP, at_us);
    post(e, r, rank, false, at_us);
    work(e, PACK, at_us + 2, at_us + m.packed_us);
    post(e, r, rank, true, at_us + m.packed_us);
    work(e, INTERIOR, at_us + m.packed_us + 2, at_us + m.computed_us);
    rh_encode_begin(e, WAITALL, at_us + m.computed_us);
    for (int request = 0; request < 4; request++)
        rh_encode_operation(e, (rh_record){RH_RECORD_DONE, 0, request},
                            (rh_envelope){.peer = neighbour(r, rank, request % 2)});
    rh_encode_end(e, at_us + m.received_us);
    work(e, BOUNDARY, at_us + m.received_us, at_us + m.finished_us);
    rh_encode_begin(e, ALLREDUCE, at_us + m.finished_us);
    rh_encode_operation(e, (rh_record){RH_RECORD_COLLECTIVE, RH_MODE_BLOCKING, 0},
                        (rh_envelope){.bytes = 8});
    rh_encode_end(e, r->starts_us[step + 1]);
    rh_encode_end(e, r->starts_us[step + 1]);
}

static bool save_rank(const run *r, int rank, const char *folder, rh_error *error) {
    rh_encoder e = {0};
    rh_encode_rank(&e, rank, r->ranks, "synthetic");
    rh_encode_lane(&e, RH_TRACK_THREAD, 0);
    for (int i = 0; i < RH_COUNT(REGIONS); i++)
        rh_encode_name(&e, i, i == INTERIOR ? r->slow_name : REGIONS[i].name, REGIONS[i].activity);
    for (int step = 0; step < r->steps; step++) encode_step(&e, r, rank, step);
    char name[32];
    snprintf(name, sizeof name, "rank-%d" RH_TRACE_SUFFIX, rank);
    /* Not rh_file_write(), which would wait for the disk thousands of times. */
    FILE *file = fopen(rh_path_join(folder, name).text, "wbe");
    bool ok = file && !e.bytes.failed && fwrite(e.bytes.bytes, e.bytes.length, 1, file) == 1;
    ok = file && fclose(file) == 0 && ok;
    rh_text_free(&e.bytes);
    return ok || RH_FAIL(error, "%s: cannot be written", name);
}

static bool generate(const char *folder, int ranks, double events, const char *slow_name,
                     rh_error *error) {
    if (ranks < 1 || events < 1) return RH_REFUSE(error, "the counts must be positive");
    rh_arena arena = {0};
    run r = {ranks, (int)ceil(events / ranks / EVENTS_A_STEP), slow_name, NULL};
    r.starts_us = RH_NEW(&arena, double, r.steps + 1);
    bool ok = rh_arena_ok(&arena, error) && rh_folder_make(folder, error);
    for (int step = 0; ok && step < r.steps; step++) {
        double longest_us = 0;
        for (int rank = 0; rank < ranks; rank++)
            longest_us = fmax(longest_us, moments_of(&r, rank, step).finished_us);
        r.starts_us[step + 1] = r.starts_us[step] + longest_us + 20;
    }
    for (int rank = 0; ok && rank < ranks; rank++) ok = save_rank(&r, rank, folder, error);
    rh_arena_free(&arena);
    return ok;
}

int main(int argc, char **argv) {
    rh_error error = {RH_INVALID, "usage: synthetic-trace FOLDER RANKS EVENTS [NAME]"};
    if ((argc == 4 || argc == 5) &&
        generate(argv[1], (int)strtol(argv[2], NULL, 10), strtod(argv[3], NULL),
                 argv[4] ? argv[4] : REGIONS[INTERIOR].name, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return (int)error.status;
}
