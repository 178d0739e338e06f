/* What a machine's figures rest on: the samples, how well each fit holds, notes, and how the job
 * that measured them was started. A machine file holds this beside the costs. It tells how far a
 * prediction can be trusted (model/problem/uncertainty.h), but no simulation reads it. */
#ifndef RH_MODEL_MACHINE_CALIBRATION_H
#define RH_MODEL_MACHINE_CALIBRATION_H

#include "base/json/json.h"
#include "base/json/writer.h"
#include "base/observer.h"

#include <rehearse/names.h>
#include <stdint.h>

enum { RH_MAX_RANK_BINDINGS = 64 };
enum { RH_MAX_SERIES = 64, RH_MAX_SAMPLES = 8192, RH_MAX_NOTES = 32, RH_MAX_NOTE_BYTES = 511 };

/** How a job was started. Times measured under one set-up need not hold under another. */
typedef enum {
    RH_SETUP_LAUNCHER,
    RH_SETUP_MPI,
    RH_SETUP_BINDING,
    RH_SETUP_DEVICE,
    RH_SETUP_HOST,
    RH_SETUP_DATE,
    RH_SETUP_COUNT
} rh_setup_fact;

typedef struct {
    char facts[RH_SETUP_COUNT][256]; /* empty where unknown */
} rh_setup;

/** Where in its node a rank ran. What is unknown, or more than one, is empty or negative. */
typedef struct {
    char host[72];
    char cpus[64]; /* such as "0-3,8" */
    char gpu[16];  /* its PCI address */
    int package, numa, gpu_numa;
} rh_rank_binding;

/** The samples of one benchmark. Its name is the path of the figure that they were fitted to, such
 *  as "network.one_way" or "collectives.allreduce.blocking". */
typedef struct {
    char name[64];
    int first, count;                 /* among the samples */
    double median_error, worst_error; /* at sizes left out of the fit, as fractions; or NaN */
} rh_series;

/** What a refit has shown of this machine with one graph. The hashes are 0 without one. */
typedef struct {
    uint64_t figures;  /* rh_figures_digest() of the two, as it left them */
    uint64_t measured; /* a hash of the times that it was given */
    double error;      /* that nine in ten predictions stay within, as a fraction; or 0 */
} rh_refit_record;

/** A plain value, which starts as {0}. */
typedef struct {
    rh_setup setup;
    rh_refit_record refit;
    int series_count, sample_count, note_count, binding_count;
    rh_rank_binding rank_bindings[RH_MAX_RANK_BINDINGS]; /* of the first ranks */
    rh_series series[RH_MAX_SERIES];
    struct {
        float bytes, time_us;
    } samples[RH_MAX_SAMPLES];
    char notes[RH_MAX_NOTES][RH_MAX_NOTE_BYTES + 1];
} rh_calibration;

/* These three drop what there is no room for. A series replaces an earlier one of its name, and
 * samples go to the one that was begun last. */
void rh_calibration_begin_series(rh_calibration *calibration, const char *name, double median_error,
                                 double worst_error);
void rh_calibration_add_sample(rh_calibration *calibration, double bytes, double time_us);
void rh_calibration_note(rh_calibration *calibration, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Removes a note. The later ones move up. */
void rh_calibration_drop_note(rh_calibration *calibration, int index);

/** Whether a note begins with that word, which names the part of the machine that it is about. */
bool rh_note_is_about(const char *note, const char *part);

/** Whether a note is about the link with that key, and not only about its other memory. */
bool rh_note_covers(const char *note, const char *key, rh_memory memory);

/** The series of that name, or NULL. */
const rh_series *rh_calibration_series(const rh_calibration *calibration, const char *name);

/** The smallest and the largest size in the series with that name; INFINITY and 0 if none. */
rh_range rh_calibration_sizes(const rh_calibration *calibration, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void rh_setup_set(rh_setup *setup, rh_setup_fact fact, const char *value);
bool rh_setup_from_json(const rh_json *json, const cJSON *object, rh_setup *setup);
void rh_setup_write(const rh_setup *setup, rh_writer *writer, const char *key);

/** Warns of each way in which `now` differs from the set-up that the machine from `source` was
 *  calibrated under. */
void rh_setup_compare(const rh_setup *calibrated, const rh_setup *now, const char *source,
                      const rh_observer *observer);

#endif
