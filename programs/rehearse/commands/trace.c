/* rehearse trace: runs a command traced, and reports on what it leaves, even if it crashed. */
#include "programs/rehearse/commands/command.h"

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_report_free) rh_report report = {0};
    int wait_status = 0;
    const char *folder = request->output ? request->output : "trace";
    RH_TRY(rh_run_traced(request->command, request->json, folder, &request->observer, &lock,
                         &wait_status, error));
    rh_report_options options = {.paths = &folder, .path_count = 1};
    RH_TRY(rh_run_report(&options, &request->observer, &report, error));
    rh_report_print(&report, request->json, output);
    return !wait_status ||
           rh_explain_traced_failure(request->command, wait_status, &request->observer, error);
}

const rh_command rh_trace_command = {
    .name = "trace",
    .usage = "[-o DIR] -- COMMAND",
    .summary = "Traces an unchanged MPI or Kokkos program, and says where its time goes",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_COMMAND,
    .own_help = {{"-o", "the folder for the trace and its page (default: trace)"}},
    .run = run,
};
