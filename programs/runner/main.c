/* Reads the task, opens a step for it, and leaves the answer or the error. */
#include "base/os/file.h"
#include "model/schedule/serial.h"
#include "programs/runner/protocol.h"
#include "programs/runner/runner.h"

#include <mpi.h>
#include <rehearse/checker_hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool check_ranks(const rh_runner *r, rh_error *error) {
    int ranks = 0;
    int started = rh_size_of(MPI_COMM_WORLD);
    if (!rh_json_int(&r->json, rh_given(r, "ranks"), 0, RH_MAX_RANKS, &ranks)) return false;
    if (!ranks || ranks == started) return true;
    return RH_REFUSE(
        error, "%d ranks are needed, but the launcher started %d%s", ranks, started,
        started == 1 ? "; does it belong to the MPI library that Rehearse was built with?" : "");
}

static bool open_step(rh_runner *r, rh_error *error) {
    rh_step_options options = {"the job", "auto", RH_STAGE_IF_NEEDED, true};
    const cJSON *staged = rh_given(r, "staged");
    if (staged) options.staging = cJSON_IsTrue(staged) ? RH_STAGE_ALWAYS : RH_STAGE_NEVER;
    if (!rh_json_string(&r->json, rh_given(r, "device"), &options.device)) return false;
    rh_step *step = r->instance.step = rh_step_open(MPI_COMM_WORLD, &options, error);
    if (!step) return false;
    r->placement = rh_find_placement(step);
    return rh_json_int(&r->json, rh_given(r, "ranks_per_node"), 1, RH_MAX_RANKS,
                       &step->ranks_per_node);
}

static void begin_answer(rh_runner *r, const rh_runner_task *task) {
    const rh_device *device = r->instance.step->device;
    rh_setup setup = {0};
    rh_describe_setup(r->instance.step, &setup);
    rh_write_object(&r->answer, NULL, RH_MULTILINE);
    rh_setup_write(&setup, &r->answer, "setup");
    rh_write_list(&r->answer, "warnings", RH_MULTILINE);
    if (!r->placement.in_order)
        rh_write_string(
            &r->answer, NULL,
            "the launcher does not fill the nodes with ranks in order, as predictions assume");
    if (r->placement.shares_gpus)
        rh_write_string(&r->answer, NULL,
                        "ranks share a GPU, and disturb the timing of each other's kernels");
    if (r->instance.step->no_gpu.status != RH_OK && rh_is_file("/dev/nvidiactl")) {
        rh_error reason = r->instance.step->no_gpu;
        rh_error_locate(&reason, "this node has an NVIDIA driver, but the run is without a GPU");
        rh_write_string(&r->answer, NULL, reason.message);
    }
    rh_error load;
    if (device && !device->table->is_real)
        rh_write_string(&r->answer, NULL, RH_EMULATED_WARNING);
    else if (task->warns_of_load && !rh_has_cores(MPI_COMM_WORLD, 1, task->name, &load))
        rh_write_string(&r->answer, NULL, load.message);
    rh_write_list_end(&r->answer);
}

static bool serve(rh_runner *r, const char *task_path, rh_error *error) {
    bool leads = r->rank == 0;
    if (leads)
        RH_TRY(rh_file_write(rh_path_join(r->folder, RH_STARTED_FILE).text, &(rh_text){0}, error));
    RH_TRY(rh_json_read(&r->json, task_path, error));
    RH_TRY(check_ranks(r, error));
    RH_TRY(open_step(r, error));
    double deadline_s = 0;
    RH_TRY(rh_json_number(&r->json, rh_given(r, "deadline_s"), (rh_range){0, 1e18, false},
                          &deadline_s));
    RH_TRY(rh_runner_watch(r, deadline_s, error));
    const rh_runner_task *task = rh_runner_find_task(r);
    if (!task) return false;
    begin_answer(r, task);
    RH_TRY(task->run(r, error));
    rh_write_object_end(&r->answer);
    if (!leads) return true;
    remove(rh_path_join(r->folder, RH_RESERVE_FILE).text);
    return rh_writer_save(&r->answer, rh_path_join(r->folder, RH_ANSWER_FILE).text, error);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("rehearse-runner: this program is started by rehearse, not by hand\n", stderr);
        return RH_INVALID;
    }
    setenv(RH_QUEUES_VARIABLE, argv[1], false); /* a GPU-aware MPI starts CUDA in MPI_Init */
    setenv(RH_LOADING_VARIABLE, RH_LOADING_AT_START, false);
    rh_checker_pause(true);
    MPI_Init(&argc, &argv);
    rh_error error;
    rh_runner r = {argv[2], .rank = rh_rank_in(MPI_COMM_WORLD)};
    rh_path task_path = rh_path_join(r.folder, RH_TASK_FILE);
    /* Freeing a step is collective, and after a failure the other ranks may never come. */
    if (!serve(&r, task_path.text, &error)) {
        rh_runner_leave_error(&r, &error);
        fprintf(stderr, "rehearse-runner: %s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, (int)error.status);
    }
    /* The answer is saved before any rank gives its workload the chance to crash. */
    MPI_Barrier(MPI_COMM_WORLD);
    r.has_answered = true;
    rh_instance_free(&r.instance);
    rh_validation_free(&r.validation);
    rh_graph_free(r.graph);
    rh_text_free(&r.answer.text);
    rh_arena_free(&r.arena);
    rh_json_free(&r.json);
    MPI_Finalize();
    return 0;
}
