/* Reads and writes the keys "notes", "placement", "refit" and "samples" of a machine file. */
#include "model/machine/file/file.h"

#include "model/graph/findings.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define AT(member) RH_MEMBER(rh_rank_binding, member)

static const rh_rank_binding UNKNOWN_BINDING = {.package = -1, .numa = -1, .gpu_numa = -1};
static const rh_file_field binding_fields[] = {
    {"host", AT(host), .is_always_written = true},
    {"cpus", AT(cpus)},
    {"package", AT(package), .range = {0, INT_MAX, true}},
    {"numa", AT(numa), .range = {0, INT_MAX, true}},
    {"gpu", AT(gpu)},
    {"gpu_numa", AT(gpu_numa), .range = {0, INT_MAX, true}}};

static bool read_notes(const rh_json *json, const cJSON *list, rh_calibration *calibration) {
    RH_TRY(rh_list_count(json, list, RH_MAX_NOTES, "notes", &calibration->note_count));
    for (int i = 0; i < calibration->note_count; i++)
        RH_TRY(rh_string_read(json, cJSON_GetArrayItem(list, i), calibration->notes[i],
                              sizeof *calibration->notes));
    return true;
}

static bool read_bindings(const rh_json *json, const cJSON *list, rh_calibration *calibration) {
    RH_TRY(rh_list_count(json, list, RH_MAX_RANK_BINDINGS, "ranks", &calibration->binding_count));
    for (int i = 0; i < calibration->binding_count; i++) {
        calibration->rank_bindings[i] = UNKNOWN_BINDING;
        RH_TRY(rh_fields_read(json, cJSON_GetArrayItem(list, i), RH_WORDS(binding_fields),
                              &calibration->rank_bindings[i]));
    }
    return true;
}

static bool read_samples(const rh_json *json, const cJSON *object, rh_calibration *calibration) {
    const cJSON *sizes = rh_json_at(object, "bytes"), *times = rh_json_at(object, "time_us");
    int size_count = 0, time_count = 0;
    RH_TRY(rh_json_list(json, sizes, &size_count));
    RH_TRY(rh_json_list(json, times, &time_count));
    if (size_count != time_count)
        return RH_JSON_REFUSE(json, object, "has %d sizes but %d times", size_count, time_count);
    if (calibration->sample_count + size_count > RH_MAX_SAMPLES)
        return RH_JSON_REFUSE(json, object, "passes the limit of %d samples", RH_MAX_SAMPLES);
    for (const cJSON *size = cJSON_GetArrayItem(sizes, 0), *time = cJSON_GetArrayItem(times, 0);
         size && time; size = size->next, time = time->next) {
        double bytes = 0, time_us = 0;
        RH_TRY(rh_json_number(json, size, (rh_range){0, RH_MAX_BYTES, false}, &bytes));
        RH_TRY(rh_json_number(json, time, (rh_range){0, RH_MAX_TIME_US, false}, &time_us));
        rh_calibration_add_sample(calibration, bytes, time_us);
    }
    return true;
}

static bool read_series(const rh_json *json, const cJSON *object, rh_calibration *calibration) {
    static const char *const keys[] = {"median_error", "worst_error", "bytes", "time_us"};
    double errors[] = {NAN, NAN};
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    for (int i = 0; i < RH_COUNT(errors); i++)
        RH_TRY(rh_json_number(json, rh_json_at(object, keys[i]), (rh_range){0, 1e30, false},
                              &errors[i]));
    if (calibration->series_count + 1 == RH_MAX_SERIES)
        return RH_JSON_REFUSE(json, object, "passes the limit of %d series", RH_MAX_SERIES - 1);
    if (strlen(object->string) >= sizeof calibration->series->name)
        return RH_JSON_REFUSE(json, object, "has a name longer than the limit of %zu bytes",
                              sizeof calibration->series->name - 1);
    rh_calibration_begin_series(calibration, object->string, errors[0], errors[1]);
    return read_samples(json, object, calibration);
}

static bool read_refit(const rh_json *json, const cJSON *object, rh_refit_record *refit) {
    static const char *const keys[] = {"figures", "measured", "error"};
    if (!object) return true;
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    RH_TRY(rh_fingerprint_from_json(json, rh_json_at(object, "figures"), &refit->figures));
    RH_TRY(rh_fingerprint_from_json(json, rh_json_at(object, "measured"), &refit->measured));
    return rh_json_number(json, rh_json_at(object, "error"), (rh_range){0, 1e30, false},
                          &refit->error);
}

bool rh_calibration_from_json(const rh_json *json, const cJSON *machine,
                              rh_calibration *calibration) {
    const cJSON *samples = rh_json_at(machine, "samples");
    if (samples) RH_TRY(rh_json_object(json, samples));
    for (const cJSON *series = samples ? samples->child : NULL; series; series = series->next)
        if (strcmp(series->string, "comment") != 0) RH_TRY(read_series(json, series, calibration));
    RH_TRY(read_notes(json, rh_json_at(machine, "notes"), calibration));
    RH_TRY(read_refit(json, rh_json_at(machine, "refit"), &calibration->refit));
    return read_bindings(json, rh_json_at(machine, "placement"), calibration);
}

static void write_series(const rh_calibration *calibration, const rh_series *series,
                         rh_writer *writer) {
    int end = series->first + series->count;
    rh_write_object(writer, series->name, RH_MULTILINE);
    if (isfinite(series->median_error))
        rh_write_measured(writer, "median_error", series->median_error);
    if (isfinite(series->worst_error))
        rh_write_measured(writer, "worst_error", series->worst_error);
    rh_write_list(writer, "bytes", RH_INLINE);
    for (int i = series->first; i < end; i++)
        rh_write_number(writer, NULL, calibration->samples[i].bytes);
    rh_write_list_end(writer);
    rh_write_list(writer, "time_us", RH_INLINE);
    for (int i = series->first; i < end; i++)
        rh_write_measured(writer, NULL, calibration->samples[i].time_us);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

void rh_calibration_write(const rh_calibration *calibration, rh_writer *writer) {
    if (calibration->note_count) {
        rh_write_list(writer, "notes", RH_MULTILINE);
        for (int i = 0; i < calibration->note_count; i++)
            rh_write_string(writer, NULL, calibration->notes[i]);
        rh_write_list_end(writer);
    }
    if (calibration->refit.figures) {
        rh_write_object(writer, "refit", RH_INLINE);
        rh_fingerprint_write(calibration->refit.figures, writer, "figures");
        rh_fingerprint_write(calibration->refit.measured, writer, "measured");
        rh_write_measured(writer, "error", calibration->refit.error);
        rh_write_object_end(writer);
    }
    if (calibration->binding_count) {
        rh_write_list(writer, "placement", RH_MULTILINE);
        for (int i = 0; i < calibration->binding_count; i++)
            rh_fields_write(&calibration->rank_bindings[i], &UNKNOWN_BINDING,
                            RH_WORDS(binding_fields), writer, NULL, RH_INLINE);
        rh_write_list_end(writer);
    }
    if (!calibration->series_count) return;
    rh_write_object(writer, "samples", RH_MULTILINE);
    for (int i = 0; i < calibration->series_count; i++)
        if (calibration->series[i].count)
            write_series(calibration, &calibration->series[i], writer);
    rh_write_object_end(writer);
}
