/* The start and the end of MPI, with MPI_Init or with sessions. */
#include "base/os/clock.h"
#include "intercept/record/record.h"
#include "mpi/clocks.h"

#include <limits.h>
#include <stdatomic.h>

enum { PING_PONGS = 20 };

static MPI_Comm job = MPI_COMM_NULL; /* all ranks, once the trace has begun */
static MPI_Comm node, leaders;
static atomic_bool has_earlier_calls;

/* The ranks of a node share a clock, so one of them asks rank 0 for the time and tells the rest. */
static rh_clock_reading read_clocks(void) {
    rh_shared_clock clock = {.latest.local_us = rh_clock_us()};
    if (leaders != MPI_COMM_NULL) rh_shared_clock_set(&clock, leaders, INT_MAX, PING_PONGS);
    PMPI_Bcast(&clock.latest, sizeof clock.latest, MPI_BYTE, 0, node);
    return clock.latest;
}

/* The launcher's and the library's start are no part of the program's run: the call gets no time.
 */
static void note_moment(const char *call) {
    rh_log_call(call, RH_ACTIVITY_OTHER_MPI, NULL);
    rh_log_end();
}

static void start(MPI_Comm all) {
    job = all;
    int rank = 0, rank_count = 0, rank_on_node = 0;
    PMPI_Comm_rank(job, &rank);
    PMPI_Comm_size(job, &rank_count);
    rh_contexts_start(job);
    rh_log_start();
    int number = rank ? 0 : rh_trace_file_begin_job();
    PMPI_Bcast(&number, 1, MPI_INT, 0, job);
    rh_trace_file_set_rank(number, rank, rank_count);
    PMPI_Comm_split_type(job, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_rank(node, &rank_on_node);
    PMPI_Comm_split(job, rank_on_node ? MPI_UNDEFINED : 0, 0, &leaders);
    rh_log_watch_cores(rh_ranks_outnumber_cores(node), rank_count == 1);
    rh_trace_file_set_clock(0, read_clocks());
    PMPI_Barrier(job);
    if (has_earlier_calls) note_moment(RH_EARLIER_CALLS);
}

static void log_source(const rh_source_record *source, size_t bytes) {
    rh_log_sized(RH_RECORD_SOURCE, source, bytes);
}

/* The call's span is the wait for the last rank. */
static void finish(const char *call) {
    static bool has_finished;
    if (has_finished) return;
    has_finished = true;
    rh_log_call(call, RH_ACTIVITY_COLLECTIVE, NULL);
    PMPI_Barrier(job);
    rh_log_operation(RH_RECORD_COLLECTIVE, RH_MODE_BLOCKING, 0, &(rh_envelope){0});
    rh_log_end();
    rh_trace_file_set_clock(1, read_clocks());
    PMPI_Comm_free(&node);
    if (leaders != MPI_COMM_NULL) PMPI_Comm_free(&leaders);
    rh_sites_describe(log_source);
    rh_trace_file_mark_ended();
}

static void finish_in_world(void) { finish("MPI_Finalize"); }

/* Returns whether a session has begun the trace already; then the call is timed like any other. */
static bool enter_init(const char *call) {
    rh_intercept_prepare();
    if (job != MPI_COMM_NULL) rh_log_call(call, RH_ACTIVITY_OTHER_MPI, NULL);
    return job != MPI_COMM_NULL;
}

static int leave_init(int result, const char *call, bool is_timed) {
    if (is_timed) rh_log_end();
    if (result != MPI_SUCCESS || rh_sessions_yield_to_world()) return result;
    rh_intercept_announce();
    rh_intercept_at_finalize(finish_in_world);
    start(MPI_COMM_WORLD);
    note_moment(call);
    return result;
}

RH_API int MPI_Init(int *argc, char ***argv) {
    bool is_timed = enter_init(__func__);
    return leave_init(PMPI_Init(argc, argv), __func__, is_timed);
}

RH_API int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    bool is_timed = enter_init(__func__);
    return leave_init(PMPI_Init_thread(argc, argv, required, provided), __func__, is_timed);
}

RH_API int MPI_Finalize(void) {
    if (job != MPI_COMM_WORLD && job != MPI_COMM_NULL) {
        rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI, RH_CALLER);
        rh_sessions_end_with_world();
        rh_log_end();
    }
    return PMPI_Finalize();
}

/* Recorded only where there is a parent, so that the trace shows whether it reaches one. */
RH_API int MPI_Comm_get_parent(MPI_Comm *parent) {
    int result = PMPI_Comm_get_parent(parent);
    if (result == MPI_SUCCESS && *parent != MPI_COMM_NULL) note_moment(__func__);
    return result;
}

RH_API int MPI_Abort(MPI_Comm comm, int code) {
    rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI, RH_CALLER);
    rh_copies_save();
    int result = PMPI_Abort(comm, code);
    rh_log_end();
    return result;
}

#ifdef RH_HAS_MPI_SESSION_INIT

static void start_in_session(MPI_Comm all) {
    start(all);
    note_moment("MPI_Session_init");
}

static void finish_in_session(void) { finish("MPI_Session_finalize"); }

RH_API int MPI_Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session) {
    static const rh_session_hooks hooks = {start_in_session, finish_in_session};
    if (job == MPI_COMM_NULL) rh_intercept_prepare();
    rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI, RH_CALLER);
    int result = PMPI_Session_init(info, handler, session);
    if (result == MPI_SUCCESS) rh_sessions_opened(info, &hooks);
    rh_log_end();
    return result;
}

RH_WRAP(Session_finalize, RH_ACTIVITY_OTHER_MPI, (MPI_Session * session), (session),
        rh_sessions_closed())

/* The trace may begin within this call, which then has no beginning to end. */
RH_API int MPI_Comm_create_from_group(MPI_Group group, const char *tag, MPI_Info info,
                                      MPI_Errhandler handler, MPI_Comm *made) {
    bool is_timed = job != MPI_COMM_NULL;
    if (is_timed) rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI, RH_CALLER);
    int result = PMPI_Comm_create_from_group(group, tag, info, handler, made);
    if (result == MPI_SUCCESS && (job == MPI_COMM_WORLD || rh_sessions_meet(*made)))
        rh_context_adopt(*made);
    if (result == MPI_SUCCESS && job == MPI_COMM_NULL) has_earlier_calls = true;
    if (is_timed) rh_log_end();
    return result;
}

#endif
