/* Completes a trace, and says what is missing, so that nobody takes that for what did not happen.
 */
#include "trace/read/builder.h"

#include "base/words.h"

#include <fnmatch.h>
#include <math.h>

enum { MOST_NAMED = 4, MOST_DAYS = 100 };

static const struct {
    const char *name, *warning;
} GAPS[RH_GAP_COUNT] = {
    [RH_GAP_MPI_CALLS] = {"mpi_calls", "the trace holds no MPI calls, so messages and waits are "
                                       "unknown, and a region's time includes any waiting in it"},
    [RH_GAP_MESSAGES] = {"messages", "the trace has calls that send or receive, but not their "
                                     "messages, so those and the waits for them are unknown"},
    [RH_GAP_COLLECTIVES] = {"collectives", "the trace does not say which ranks took part in each "
                                           "collective call, so the waits in those are unknown"},
    [RH_GAP_ONE_SIDED] = {"one_sided", "one-sided calls are timed, but their data are not among "
                                       "the messages, and the waits for them are unknown"},
    [RH_GAP_EVENTS] = {"events", NULL}, /* its causes have their own warnings */
    [RH_GAP_START] = {"start", "the trace begins with the first communicator of all ranks; what "
                               "the program did on smaller ones before that is unknown"},
    [RH_GAP_OTHER_JOBS] = {"other_jobs", "the job is connected to another; the messages between "
                                         "them, and the waits for the other, are unknown"}};

const char *rh_gap_name(rh_gap gap) { return GAPS[gap].name; }

/* Whether an MPI function was called whose name matches a pattern of the shell's, in any case. */
static bool has_call(const rh_trace *trace, const char *pattern) {
    for (const rh_trace_region *r = trace->regions; r < trace->regions + trace->region_count; r++)
        if (strncmp(r->name, "MPI_", strlen("MPI_")) == 0 &&
            fnmatch(pattern, r->name + strlen("MPI_"), FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void find_gaps(const rh_builder *builder, bool *lacks) {
    const rh_trace *trace = builder->trace;
    bool lacks_ranks = builder->world_size > trace->rank_count;
    bool has_unmatched = lacks[RH_GAP_EVENTS];
    lacks[RH_GAP_EVENTS] |= lacks_ranks;
    for (int r = 0; r < trace->rank_count; r++) lacks[RH_GAP_EVENTS] |= trace->ranks[r].is_cut_off;
    lacks[RH_GAP_ONE_SIDED] =
        has_call(trace, "@(?(r)put|?(r)get|*accumulate|fetch_and_op|compare_and_swap)?(_c)");
    lacks[RH_GAP_START] =
        rh_words_find(RH_WORDS_N(trace->regions, trace->region_count), RH_EARLIER_CALLS) >= 0;
    /* Unlike the tracer, Caliper records MPI_Comm_get_parent in a job that has none. */
    lacks[RH_GAP_OTHER_JOBS] = has_call(trace, "comm_@(spawn*|accept|connect|join)") ||
                               (!builder->is_selective && has_call(trace, "comm_get_parent"));
    lacks[RH_GAP_MESSAGES] = (builder->is_selective || lacks_ranks || has_unmatched) &&
                             !trace->message_count && has_call(trace, "*@(send|recv)*");
    bool has_subsets = has_call(trace, "@(comm_split*|comm_create?(_group)|cart_sub|intercomm_*)");
    bool is_unsure = builder->is_selective && !builder->names_communicators && has_subsets;
    lacks[RH_GAP_COLLECTIVES] =
        trace->collective_count && (is_unsure || (lacks_ranks && trace->rank_count == 1));
    /* Several processes that the tracer saw only through Kokkos may have had another MPI. */
    bool may_have_mpi =
        builder->is_selective || (trace->rank_count > 1 && strcmp(trace->origin, "MPI") == 0);
    lacks[RH_GAP_MPI_CALLS] = may_have_mpi && !has_call(trace, "*");
}

/* Comes after the matching and the aligning. */
static void note_gaps(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    bool *lacks = trace->lacks;
    find_gaps(builder, lacks);
    for (int gap = 0; gap < RH_GAP_COUNT; gap++)
        if (lacks[gap] && GAPS[gap].warning) rh_builder_warn(builder, "%s", GAPS[gap].warning);
    if (lacks[RH_GAP_MPI_CALLS]) lacks[RH_GAP_MESSAGES] = lacks[RH_GAP_COLLECTIVES] = true;
    if (lacks[RH_GAP_COLLECTIVES]) trace->collective_count = trace->member_count = 0;
    if (builder->advice && !lacks[RH_GAP_EVENTS] && !rh_knows_waits(trace))
        rh_builder_warn(builder, "%s", builder->advice);
}

static void warn_of_cut(rh_builder *builder, const rh_pending_rank *pending) {
    const char *cause = pending->is_out_of_room
                            ? "since it reached its size limit or the disk was full"
                            : "by a crash, a kill or an incomplete copy";
    bool is_open = pending->last_region != RH_ABSENT;
    rh_builder_warn(builder, "%s is cut off, %s; what it holds of rank %d is used%s%s",
                    pending->path, cause, pending->rank.number, is_open ? ", and ends in " : "",
                    is_open ? builder->trace->regions[pending->last_region].name : "");
}

static void warn_of_missing_parts(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    int cut = 0;
    for (const rh_pending_rank *p = builder->ranks; p < builder->ranks + trace->rank_count; p++)
        if (p->rank.is_cut_off && cut++ < MOST_NAMED) warn_of_cut(builder, p);
    if (cut > MOST_NAMED) rh_builder_warn(builder, "%d more files are cut off", cut - MOST_NAMED);
    if (builder->world_size > trace->rank_count)
        rh_builder_warn(builder, "the files hold only %d of the run's %d ranks", trace->rank_count,
                        builder->world_size);
}

static void warn_of_later_jobs(rh_builder *builder) {
    rh_folder_names jobs = builder->trace->later_jobs;
    if (!jobs.count) return;
    bool is_one = jobs.count == 1;
    rh_builder_warn(
        builder,
        "this is the first of %d MPI jobs; the %s %s%s%s beside its files, for `rehearse report`",
        jobs.count + 1, is_one ? "other is in the folder" : "others are in the folders",
        jobs.items[0], is_one ? "" : " to ", is_one ? "" : jobs.items[jobs.count - 1]);
}

static void start_at_zero(rh_trace *trace) {
    double start_us = INFINITY;
    for (int r = 0; r < trace->rank_count; r++) start_us = fmin(start_us, trace->ranks[r].start_us);
    for (rh_trace_rank *rank = trace->ranks; rank < trace->ranks + trace->rank_count; rank++) {
        bool is_empty = rank->start_us > rank->end_us;
        rank->start_us = is_empty ? 0 : rank->start_us - start_us;
        rank->end_us = is_empty ? 0 : rank->end_us - start_us;
        trace->end_us = fmax(trace->end_us, rank->end_us);
    }
    for (rh_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        span->start_us -= start_us;
        span->end_us -= start_us;
    }
    for (rh_trace_message *m = trace->messages; m < trace->messages + trace->message_count; m++) {
        m->sent_us = trace->spans[m->send.posted].start_us;
        m->received_us = fmax(m->sent_us, trace->spans[m->receive.done].end_us);
    }
}

static bool complete(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    rh_error *error = builder->error;
    RH_TRY(rh_arena_ok(&trace->arena, error));
    RH_TRY(rh_arrange(builder));
    trace->world_size = (int)fmax(builder->world_size, trace->rank_count);
    warn_of_missing_parts(builder);
    RH_TRY(rh_match(builder));
    if (builder->has_own_clocks) RH_TRY(rh_align(builder));
    note_gaps(builder);
    warn_of_later_jobs(builder);
    if (!trace->device_ops) trace->device_ops = RH_NEW(&trace->arena, rh_device_op, 0);
    start_at_zero(trace);
    RH_TRY(rh_name_work(builder));
    if (trace->end_us > MOST_DAYS * 86400e6)
        return RH_REFUSE(error, "%s: the run lasts longer than the limit of %d days",
                         builder->ranks->path, MOST_DAYS);
    return !builder->failed && rh_arena_ok(&trace->arena, error);
}

rh_trace *rh_builder_finish(rh_builder *builder) {
    bool has_names = rh_index_map_free(&builder->region_of_name);
    has_names &= rh_index_map_free(&builder->site_of_name);
    bool ok =
        !builder->failed && (has_names || rh_out_of_memory(builder->error)) && complete(builder);
    rh_arena_free(&builder->scratch);
    rh_text_free(&builder->spans);
    rh_text_free(&builder->sides);
    rh_text_free(&builder->blocks);
    if (!ok) rh_trace_free(builder->trace);
    return ok ? builder->trace : NULL;
}
