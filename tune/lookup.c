/* Finds the workloads and machines that come with Rehearse by their names. */
#include "tune/lookup.h"

#include "base/words.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *folder, *suffix, *what;
    const char *in_results; /* the file of a results folder that would do instead */
} shelf;

static const shelf WORKLOADS = {"lib/rehearse/workloads", ".so", "workload", "graph.json"};
static const shelf MACHINES = {"share/rehearse/platforms", ".json", "machine", "machine.json"};

static bool find_on(const shelf *s, const char *word, rh_path *path) {
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%s%s", word, s->suffix);
    *path = rh_path_join(rh_path_installed(s->folder).text, name);
    return !strpbrk(word, "/.") && rh_is_file(path->text);
}

static bool refuse(const shelf *s, const char *word, rh_error *error) {
    rh_path inside = rh_path_join(word, s->in_results);
    if (rh_is_file(inside.text))
        return RH_REFUSE(error, "%s: is a folder; did you mean \"%s\"?", word, inside.text);
    const char *state = rh_is_folder(word) ? "is a folder"
                        : rh_is_file(word) ? "is no shared object (.so)"
                                           : "there is no such file or folder";
    RH_REFUSE(error, "%s: %s, and no %s of that name comes with Rehearse", word, state, s->what);
    struct dirent **entries = NULL;
    int entry_count = scandir(rh_path_installed(s->folder).text, &entries, NULL, alphasort);
    const char *names[64];
    int count = 0;
    for (int i = 0; i < entry_count && count < RH_COUNT(names); i++) {
        char *dot = strchr(entries[i]->d_name, '.');
        if (!dot || strcmp(dot, s->suffix) != 0) continue;
        *dot = '\0';
        names[count++] = entries[i]->d_name;
    }
    rh_words_suggest(RH_WORDS_N(names, count), word, error);
    for (int i = 0; i < entry_count; i++) free(entries[i]);
    free(entries);
    return false;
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
    if (!rh_find_runner(path, error)) return false;
    if (is_shared_object(word))
        return realpath(word, path->text) || refuse(&WORKLOADS, word, error);
    return find_on(&WORKLOADS, word, path) || refuse(&WORKLOADS, word, error);
}

bool rh_find_machine(const char *word, rh_path *path, rh_error *error) {
    if (!rh_is_file(word) && !strpbrk(word, "/."))
        return find_on(&MACHINES, word, path) || refuse(&MACHINES, word, error);
    snprintf(path->text, sizeof path->text, "%s", word);
    return true;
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
