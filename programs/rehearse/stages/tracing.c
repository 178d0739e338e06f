/* Runs a command with the tracer in it. */
#include "base/os/process.h"
#include "intercept/files.h"
#include "programs/rehearse/stages/stages.h"

#include <stdlib.h>

enum { MOST_TRACE_MIB = 1 << 20 };

#define OWN_TRACES "@(rank|process)-*" RH_TRACE_SUFFIX

/* Ranks of two runs side by side would be read as one. */
static bool put_trace_aside(const char *folder, const rh_observer *observer, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_path pattern = rh_path_format("@(" OWN_TRACES "|%s|advice.html|advice.json|step-+([0-9]).c)",
                                     rh_item_name(RH_ITEM_PAGE));
    rh_folder_names names[] = {rh_list_later_jobs(folder, &arena),
                               rh_folder_list(folder, pattern.text, &arena)};
    rh_word_list going = {0};
    for (int kind = 0; kind < RH_COUNT(names); kind++)
        for (int i = 0; i < names[kind].count; i++)
            RH_APPEND(&arena, going.items, going.count, names[kind].items[i]);
    RH_TRY(rh_arena_ok(&arena, error));
    return !going.count ||
           rh_previous_keep(folder, true, going, (rh_word_list){0}, observer, error);
}

static bool holds_other_results(const char *folder) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    int own = rh_folder_list(folder, OWN_TRACES, &arena).count;
    int all = rh_folder_list(folder, "*@(.cali|" RH_TRACE_SUFFIX ")", &arena).count;
    return all > own || rh_results_have_begun(folder) || rh_has_item(folder, RH_ITEM_SWEEP);
}

static bool find_limit(long *mib, rh_error *error) {
    const char *setting = getenv(RH_TRACE_LIMIT_VARIABLE);
    char *rest = NULL;
    *mib = setting ? strtol(setting, &rest, 10) : RH_DEFAULT_TRACE_MIB;
    return !setting || (!*rest && *mib >= 1 && *mib <= MOST_TRACE_MIB) ||
           RH_REFUSE(error, RH_TRACE_LIMIT_VARIABLE " is \"%s\", not a whole number from 1 to %d",
                     setting, MOST_TRACE_MIB);
}

static bool launch(char **command, bool is_quiet, const char *folder, long limit_mib,
                   const rh_observer *observer, int *wait_status, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_path library = rh_path_installed("lib/librehearse-trace.so");
    /* Kokkos reads the second name from version 4 on, and the first before. */
    char *settings[] = {rh_arena_format(&arena, "KOKKOS_PROFILE_LIBRARY=%s", library.text),
                        rh_arena_format(&arena, "KOKKOS_TOOLS_LIBS=%s", library.text),
                        rh_arena_format(&arena, RH_TRACE_LIMIT_VARIABLE "=%ld", limit_mib), NULL};
    rh_preload preload = {command, is_quiet, .library = "trace", .folder = folder,
                          .settings = settings};
    RH_TRY(rh_arena_ok(&arena, error));
    /* A Kokkos program leaves a trace without ever starting MPI. */
    return rh_preload_run(&preload, observer, wait_status, error) ||
           (error->status == RH_FAILED && rh_is_trace(folder));
}

bool rh_run_traced(char **command, bool is_quiet, const char *folder, const rh_observer *observer,
                   rh_folder_lock *lock, int *wait_status, rh_error *error) {
    long limit_mib = 0;
    RH_TRY(find_limit(&limit_mib, error));
    if (holds_other_results(folder))
        return RH_REFUSE(error, "%s: holds results of another kind; name another folder", folder);
    RH_TRY(rh_folder_lock_take(lock, folder, error));
    RH_TRY(put_trace_aside(folder, observer, error));
    return launch(command, is_quiet, folder, limit_mib, observer, wait_status, error);
}

bool rh_explain_traced_failure(char **command, int wait_status, const rh_observer *observer,
                               rh_error *error) {
    if (rh_should_stop(observer))
        return RH_FAIL(error, "interrupted; the trace holds what came before");
    RH_FAIL(error, "%s ", command[0]);
    rh_process_describe(wait_status, error);
    return rh_error_append(error, "; the trace holds what came before");
}
