/* Loads and saves schedules for the library. Rank 0 reads, and all ranks parse what it read. */
#include "base/file.h"
#include "library/tuner.h"
#include "search/finalists.h"

#include <stdlib.h>

enum { MOST_FINALISTS = 5 };

static bool share_text(const rh_step *step, const char *path, rh_text *text, rh_error *error) {
    if (!rh_agree(step->comm, step->rank != 0 || rh_file_read(path, text, error), error))
        return false;
    text->length = (size_t)rh_largest(step->comm, (double)text->length);
    char *bytes = rh_reallocate(text->bytes, text->length + 1, 1);
    if (bytes) text->bytes = bytes;
    if (!rh_agree(step->comm, bytes || rh_out_of_memory(error), error) || !bytes) return false;
    MPI_Bcast(bytes, (int)text->length, MPI_CHAR, 0, step->comm);
    bytes[text->length] = '\0';
    return true;
}

typedef bool (*taker)(rh_step *step, const rh_json *json);

/* `path` is the file, or a results folder that has it as `name`. */
static bool take_file(rh_step *step, const char *path, const char *name, taker from_file,
                      taker from_folder, rh_error *error) {
    if (!rh_tuner_start_all(step, error)) return false;
    bool is_folder = rh_largest(step->comm, step->rank == 0 && rh_is_folder(path)) > 0;
    rh_path within = rh_path_join(path, name);
    const char *source = is_folder ? within.text : path;
    rh_text text = {0};
    rh_json json = {0};
    struct rh_tuner before = *step->tuner;
    bool ok = share_text(step, source, &text, error) &&
              rh_agree(step->comm,
                       rh_json_parse(&json, rh_text_string(&text), source, error) &&
                           (is_folder ? from_folder : from_file)(step, &json) &&
                           rh_step_report(step, error),
                       error);
    rh_json_free(&json);
    rh_text_free(&text);
    if (ok) return true;
    /* It may have worked on some ranks, and they would go on with another schedule than the rest.
     */
    *step->tuner = before;
    rh_step_agree(step, rh_step_is_sound(step));
    return false;
}

/* These return false for a file that is refused. A failure after that sticks to the step. */

static bool use_schedule(rh_step *step, const rh_json *json) {
    rh_arena scratch = {0};
    rh_runnable loaded;
    const rh_schedule *schedule =
        rh_schedule_from_json(json, json->root, step->graph, step->staged, &scratch);
    if (schedule && rh_tuner_compile(step, schedule, &loaded)) {
        step->tuner->current = loaded;
        step->tuner->contest.active = step->tuner->has_outcome = false;
    }
    rh_arena_free(&scratch);
    return schedule != NULL;
}

static bool add_schedule(rh_step *step, const rh_json *json) {
    rh_arena scratch = {0};
    const rh_schedule *schedule =
        rh_schedule_from_json(json, json->root, step->graph, step->staged, &scratch);
    if (schedule) rh_tuner_add(step, schedule);
    rh_arena_free(&scratch);
    return schedule != NULL;
}

static bool add_finalists(rh_step *step, const rh_json *json) {
    rh_search_result search = {0};
    bool ok = rh_search_from_json(json, step->graph, step->staged, &search);
    rh_finalists finalists = {0};
    if (ok) rh_finalists_enter(&finalists, &search, step->graph);
    rh_finalists_pick(&finalists, MOST_FINALISTS);
    for (int i = 0; i < finalists.count; i++)
        if (finalists.times_us[i] <= RH_WORTH_A_RUN * finalists.times_us[0])
            rh_tuner_add(step, finalists.schedules[i]);
    rh_search_result_free(&search);
    return ok;
}

bool rh_step_load(rh_step *step, const char *path, rh_error *error) {
    return take_file(step, path, "winner.json", use_schedule, use_schedule, error);
}

bool rh_step_add_candidates(rh_step *step, const char *path, rh_error *error) {
    return take_file(step, path, "search.json", add_schedule, add_finalists, error);
}

bool rh_step_save(rh_step *step, const char *path, rh_error *error) {
    return rh_tuner_start_all(step, error) &&
           rh_agree(step->comm,
                    step->rank != 0 ||
                        rh_schedule_save(step->tuner->current.schedule, step->graph, path, error),
                    error);
}
