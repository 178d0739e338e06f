/* Starts MPI jobs, and leaves no process of theirs behind.
 *
 * `rehearse` links no MPI, and may run on another node than the ranks, so it talks to a job only
 * through files in a folder that both see. launcher.c starts a program under the user's launcher,
 * and follows it by the files that appear. task.c has the runner do one task in that way, as
 * programs/runner/protocol.h describes. preload.c runs the user's own command with the tracer or
 * the checker in its ranks. lookup.c finds what is installed, and shell.c splits and quotes. */
#ifndef RH_PROGRAMS_REHEARSE_LAUNCH_LAUNCH_H
#define RH_PROGRAMS_REHEARSE_LAUNCH_LAUNCH_H

#include "model/machine/machine.h"
#include "programs/rehearse/results/layout.h"

typedef struct {
    const char *launcher; /* the words before the program; NULL for mpirun */
    int timeout_s;        /* 0 for none */
    const char *output;   /* where the results go, which other nodes are likely to see; or NULL */
} rh_launch_options;

typedef struct {
    int ranks;          /* that mpirun starts, if the options name no launcher */
    const char *folder; /* which the job's nodes see; the log is kept here */
    bool is_scratch;    /* whether the folder is to go if this process is killed */

    /* Names in the folder. The job makes the first three to show that it has started, that it has
     * done its work, and that a rank has failed. A job with a `stop` file has ranks that end one by
     * one, and no `failure`: making that file asks them to end early with a result. */
    const char *start, *result, *failure, *stop;
} rh_launch;

/** The mpirun of the MPI that Rehearse was built with or, if that is gone, the one on the PATH. */
const char *rh_default_launcher(void);

/** Runs a program, given with its arguments, and ends every process that is left
 *  of it. A failure's message has the end of what the launcher printed. Whatever goes wrong once
 *  the result is complete is only warned of. */
bool rh_launch_program(const rh_launch *launch, const rh_launch_options *options,
                       rh_word_list program, const rh_observer *observer, rh_error *error);

/** The "KEY=VALUE" that a command gets unless the user has set them. They let Open MPI run as root
 *  and with more ranks than cores, and make Slurm end a job when a rank fails. None changes where
 *  ranks are bound.
 *
 *  `words` and the result, which is static, end in NULL. */
char *const *rh_launcher_defaults(char *const *words);

/** Makes a new folder that the nodes of a job are likely to see. The path is absolute. */
bool rh_make_job_folder(const char *output, rh_path *folder, rh_error *error);

/** Starts as {0}; freed with rh_task_free(). */
typedef struct {
    rh_writer writer; /* the open object of the task's file */
    int ranks;
    rh_json answer;
    const cJSON *result; /* within `answer` */
    rh_setup setup;
} rh_task;

/** Begins the task's file. `ranks` is 0 for the default: 2, or as many as the user's launcher
 *  starts. A caller may then set `task->ranks` to have mpirun start another number. */
void rh_task_begin(rh_task *task, const char *name, int ranks, const char *device);

/** Adds a workload, by its name and settings, to the task. Fails if there is none of that name. */
bool rh_task_add_workload(rh_task *task, const rh_origin *workload, rh_error *error);

/** Runs the runner, passes its warnings on, and leaves no file behind. */
bool rh_task_run(rh_task *task, const rh_launch_options *options, const rh_observer *observer,
                 rh_error *error);

void rh_task_free(rh_task *task);

typedef struct {
    char **command;        /* ends in NULL */
    bool spares_output;    /* whether its output goes to standard error */
    const char *library;   /* "check" for lib/librehearse-check.so */
    const char *folder;    /* exists, and every node can write to it: see rh_layer_folder() */
    char *const *settings; /* further "KEY=VALUE" for every rank; ends in NULL, or is NULL */
    const char *last_file; /* if not NULL: the job is ended soon after this file appears */
    bool is_scratch;       /* whether the folder is to go if this process is killed */
} rh_preload;

/** Runs the command, on every node that Open MPI, MPICH or srun gives it, and leaves no
 *  process behind. The command keeps its input and its LD_PRELOAD.
 *
 *  Returns true if MPI was started through the library, however the command then ended or was
 *  interrupted: `wait_status` says how. Otherwise `error` says why the library saw nothing. */
bool rh_preload_run(const rh_preload *preload, const rh_observer *observer, int *wait_status,
                    rh_error *error);

/* What is installed. */

/** Where the installation has the files of one kind. */
typedef struct {
    const char *folder, *suffix, *what;
    rh_item in_results; /* the file of a results folder that would do instead */
} rh_bundled;

extern const rh_bundled rh_bundled_workloads, rh_bundled_machines;

/** The names by which they are asked for. */
rh_folder_names rh_bundled_list(const rh_bundled *kind, rh_arena *arena);

/** Whether the word is an example's name or a shared object, and so no graph file. */
bool rh_names_workload(const char *word);

/** Fails, naming the commands that read it, if the path is a trace or a folder of traces. */
bool rh_refuse_trace(const char *path, rh_error *error);

/** The absolute path of an example, or of a shared object. */
bool rh_find_workload(const char *word, rh_path *path, rh_error *error);

/** The path of a machine file, or of the one in platforms/ that has this name. */
bool rh_find_machine(const char *word, rh_path *path, rh_error *error);

/** Fail, saying what is missing, if this Rehearse was built without SimGrid; without MPI. */
bool rh_require_simulator(rh_error *error);
bool rh_find_runner(rh_path *path, rh_error *error);

/* Words as a shell would read them. No shell is ever run. */

/** Splits a command at blanks, honouring quotes and backslashes as a shell does but expanding
 *  nothing. Returns the words with room for `spare` more and a NULL, or NULL on failure. */
char **rh_split_command(const char *command, int spare, int *count, rh_arena *arena,
                        rh_error *error);

/** A path as it must be typed in a command, so that neither the shell nor the command takes it for
 *  anything else. */
rh_path rh_path_as_typed(const char *path);

#endif
