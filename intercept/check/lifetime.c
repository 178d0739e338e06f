/* Starts and ends the checker with MPI. */
#include "intercept/check/lifetime.h"

#include "intercept/check/check.h"
#include "intercept/check/waiting.h"
#include "intercept/fortran.h"
#include "intercept/layer.h"

#include <rehearse/checker_hooks.h>
#include <stdio.h>
#include <stdlib.h>

static const char FINALIZE[] = "MPI_Finalize";
static const void *finalize_site;

static int rank_from_launcher(void) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                            "SLURM_PROCID"};
    for (int i = 0; i < RH_COUNT(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank) return (int)strtol(rank, NULL, 10);
    }
    return 0;
}

/* Other communicators may belong to a session, which needs no MPI_Init. */
bool rh_lifetime_allows(const rh_place *place, MPI_Comm comm) {
    int has_started = false;
    int has_ended = false;
    PMPI_Initialized(&has_started);
    PMPI_Finalized(&has_ended);
    if ((has_started && !has_ended) || (comm != MPI_COMM_WORLD && comm != MPI_COMM_SELF))
        return true;
    if (!has_started) rh_checker.rank = rank_from_launcher();
    rh_checker_read_settings();
    rh_fault fault = {RH_FAULT_LIFETIME,
                      rh_phrase_of("%s", has_ended ? "after MPI_Finalize" : "before MPI_Init")};
    rh_fault_raise(&fault, place);
    return false;
}

static void describe(const rh_wait *wait, rh_whereabouts *whereabouts) {
    const rh_agreement *open = rh_agreement_any_open();
    if (open) rh_wait_describe_collective(wait, &open->statement.place, whereabouts);
}

/* A non-blocking call can complete on one rank although others never make it. */
static void await_open_agreements(const char *call, const void *site) {
    rh_wait wait = {.call = call, .site = site, .describe = describe};
    while (rh_agreements_are_open()) {
        rh_checker_unlock();
        rh_wait_poll(&wait);
        rh_checker_lock();
    }
    rh_wait_end(&wait);
}

void rh_checker_pause(bool is_paused) {
    rh_checker_lock();
    await_open_agreements(__func__, RH_SITE);
    rh_pending_forget_all();
    rh_checker.is_paused = is_paused;
    rh_checker_unlock();
}

/* In a checker that only warns, this outlasts the calls that other ranks make instead. */
static void meet_in_finalize(void) {
    rh_call call = {.name = FINALIZE, .site = finalize_site, .comm = MPI_COMM_WORLD};
    while (!rh_check_blocking(&call)) continue;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. So this runs
 * after the program's own callbacks, which may still make collective calls. */
static int finish(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    meet_in_finalize();
    rh_checker_lock();
    await_open_agreements(FINALIZE, finalize_site);
    bool is_at_fault = rh_pending_report_unfinished();
    rh_checker_unlock();
    meet_in_finalize();
    if (is_at_fault && !rh_checker.warns) rh_checker_stop();
    rh_mail_close();
    rh_checker.is_running = false;
    PMPI_Group_free(&rh_checker.world);
    return PMPI_Comm_free(&rh_checker.comm);
}

static void register_predefined(MPI_Comm comm, const char *name, uint64_t id) {
    rh_communicator *c = rh_communicator_read(comm);
    c->is_shared = true;
    c->id = rh_hash(0, id);
    snprintf(c->name, sizeof c->name, "%s", name);
    rh_communicator_register(comm, c);
}

static void prepare(void) {
    rh_layer_prepare();
    rh_checker_read_settings();
    rh_checker.helper_threads = -rh_checker_count_threads();
}

static int start(int result) {
    if (result != MPI_SUCCESS) return result;
    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    rh_checker.is_threaded = level == MPI_THREAD_MULTIPLE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rh_checker.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &rh_checker.size);
    PMPI_Comm_group(MPI_COMM_WORLD, &rh_checker.world);
    rh_layer_announce();
    PMPI_Comm_dup(MPI_COMM_WORLD, &rh_checker.comm);
    PMPI_Comm_set_errhandler(rh_checker.comm, MPI_ERRORS_RETURN);
    register_predefined(MPI_COMM_WORLD, "MPI_COMM_WORLD", 0);
    register_predefined(MPI_COMM_SELF, "MPI_COMM_SELF", 1);
    rh_mail_open();
    rh_checker.helper_threads += rh_checker_count_threads();
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
    rh_checker.is_running = true;
    return result;
}

RH_API int MPI_Init(int *argc, char ***argv) {
    prepare();
    return start(PMPI_Init(argc, argv));
}

RH_API int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    prepare();
    return start(PMPI_Init_thread(argc, argv, required, provided));
}

RH_API int MPI_Finalize(void) {
    finalize_site = rh_fortran_caller(RH_SITE);
    return PMPI_Finalize();
}
