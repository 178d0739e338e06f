/* Finds the workloads and machines that come with Rehearse by their names. */
#include "programs/rehearse/launch/launch.h"
#include "trace/format.h"

#include <stdlib.h>
#include <string.h>

const rh_bundled rh_bundled_workloads = {"lib/rehearse/workloads", ".so", "workload",
                                         RH_ITEM_GRAPH};
const rh_bundled rh_bundled_machines = {"share/rehearse/platforms", ".json", "machine",
                                        RH_ITEM_MACHINE};

rh_folder_names rh_bundled_list(const rh_bundled *kind, rh_arena *arena) {
    rh_folder_names names = rh_folder_list(rh_path_installed(kind->folder).text,
                                           rh_path_format("+([!.])%s", kind->suffix).text, arena);
    for (int i = 0; i < names.count; i++) *strchr(names.items[i], '.') = '\0';
    return names;
}

bool rh_refuse_trace(const char *path, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    const char *suffix = strrchr(path, '.');
    bool is_trace = (suffix && strcmp(suffix, RH_TRACE_SUFFIX) == 0) ||
                    rh_folder_list(path, "*" RH_TRACE_SUFFIX, &arena).count;
    return !is_trace || rh_results_have_begun(path) ||
           RH_REFUSE(error,
                     "%s: is a trace; \"rehearse report\" shows it, and \"rehearse infer\" "
                     "makes a graph of it",
                     path);
}

static bool find_bundled(const rh_bundled *kind, const char *word, rh_path *path, rh_error *error) {
    *path = rh_path_installed(rh_path_format("%s/%s%s", kind->folder, word, kind->suffix).text);
    if (!strpbrk(word, "/.") && rh_is_file(path->text)) return true;
    rh_path inside = rh_item_path(word, kind->in_results);
    if (rh_is_file(inside.text))
        return RH_REFUSE(error, "%s: is a folder; did you mean \"%s\"?", word, inside.text);
    RH_TRY(rh_refuse_trace(word, error));
    const char *state = rh_is_folder(word) ? "is a folder"
                        : rh_is_file(word) ? "is no shared object (.so)"
                                           : "there is no such file or folder";
    RH_REFUSE(error, "%s: %s, and no %s of that name comes with Rehearse", word, state, kind->what);
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_folder_names names = rh_bundled_list(kind, &arena);
    return rh_words_suggest(RH_WORDS_N(names.items, names.count), word, error);
}

/* A pipe cannot be looked into without using it up, so the name must tell. */
static bool is_shared_object(const char *word) {
    const char *suffix = strrchr(word, '.');
    return (suffix && strcmp(suffix, ".so") == 0) || strstr(word, ".so.");
}

bool rh_names_workload(const char *word) {
    return is_shared_object(word) || (!rh_is_file(word) && !strpbrk(word, "/."));
}

bool rh_find_workload(const char *word, rh_path *path, rh_error *error) {
    RH_TRY(rh_find_runner(path, error));
    return (is_shared_object(word) && realpath(word, path->text)) ||
           find_bundled(&rh_bundled_workloads, word, path, error);
}

bool rh_find_machine(const char *word, rh_path *path, rh_error *error) {
    *path = rh_path_format("%s", word);
    return rh_is_file(word) || strpbrk(word, "/.") ||
           find_bundled(&rh_bundled_machines, word, path, error);
}

bool rh_require_simulator(rh_error *error) {
    rh_path path = rh_path_installed("libexec/rehearse-simulator");
    return rh_is_file(path.text) ||
           RH_FAIL(error,
                   "%s is missing: this Rehearse was built without SimGrid, so it cannot search "
                   "or predict",
                   path.text);
}

bool rh_find_runner(rh_path *path, rh_error *error) {
    *path = rh_path_installed("libexec/rehearse-runner");
    return rh_is_file(path->text) ||
           RH_FAIL(error,
                   "%s is missing: this Rehearse was built without MPI, so it can only simulate",
                   path->text);
}
