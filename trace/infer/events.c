/* Lists each rank's events, with the work between them.
 *
 * A request that a poll found done was not waited for there: on a slower network the program would
 * have gone on working. So its wait moves on to the rank's next call that is no poll. Polls that
 * come back to back are another matter, and are a wait. */
#include "base/random.h"
#include "trace/infer/run.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PIECES = 64 };

/* Work this short between two posts, or two waits, does not part them. */
static const double TINY_US = 3;

typedef enum { PLAIN, COMMUNICATES, POLLS, PASSES, MARKS, STARTS, ENDS } role;

typedef struct {
    int spans, spinning;
} poll_tally;

typedef struct {
    rh_run *run;
    const rh_trace *trace;
    rh_arena scratch;
    role *roles;       /* by region */
    poll_tally *polls; /* by site, and then by region */
    int *places;       /* by span: how many events it has, and then where its next goes */
    bool *is_active;   /* by lane: whether it communicates or launches */
    bool is_counting;
    rh_index_map label_of, pair_of;
    struct pair {
        int count, tiny;
    } * pairs;
    int pair_count;
} lister;

int rh_no_core_region(const rh_trace *trace) {
    return rh_words_find(RH_WORDS_N(trace->regions, trace->region_count), RH_NO_CORE);
}

bool rh_is_crowded_meeting(const rh_trace *trace, const rh_trace_region *region) {
    const char *name = region->name;
    RH_TRY(region->activity == RH_ACTIVITY_OTHER_MPI);
    RH_TRY(strcasestr(name, "comm_") || strstr(name, "_Cart_") || strcasestr(name, "graph_create"));
    int no_core = rh_no_core_region(trace);
    return no_core >= 0 && trace->regions[no_core].activity == RH_ACTIVITY_IDLE;
}

static role role_of(const rh_trace *trace, const rh_trace_region *region) {
    const char *name = region->name;
    bool is_mpi = strncmp(name, "MPI_", strlen("MPI_")) == 0;
    if (strcmp(name, RH_PROFILER_STEP) == 0) return MARKS;
    if (is_mpi && (strstr(name, "_Init") || strcmp(name, "MPI_Session_init") == 0)) return STARTS;
    if (is_mpi && strcasestr(name, "finalize") && region->activity != RH_ACTIVITY_OTHER_MPI)
        return ENDS;
    if (strcmp(name, "MPI_Finalize") == 0) return ENDS;
    if (strcmp(name, RH_NO_CORE) == 0 || strcmp(name, "MPI_Probe") == 0) return PASSES;
    if (rh_is_crowded_meeting(trace, region)) return PASSES;
    if (is_mpi &&
        (strstr(name, "_Test") || strstr(name, "probe") || strstr(name, "_get_status") ||
         strstr(name, "arrived")) &&
        strcmp(name, "MPI_Mprobe") != 0)
        return POLLS;
    return rh_is_communication(region->activity) ? COMMUNICATES : PLAIN;
}

static role role_at(const lister *l, int span) { return l->roles[l->trace->spans[span].region]; }

static poll_tally *tally_of(const lister *l, int index) {
    const rh_span *span = &l->trace->spans[index];
    return &l->polls[span->site == RH_ABSENT ? l->trace->site_count + span->region : span->site];
}

/* A tracer that joins no polls shows a spin as polls with next to nothing between them. */
static void find_spins(const lister *l) {
    const rh_span *spans = l->trace->spans;
    for (int i = 0; i < l->trace->span_count; i++) {
        if (role_at(l, i) != POLLS) continue;
        tally_of(l, i)->spans++;
        tally_of(l, i)->spinning +=
            spans[i].calls > 1 || (i && spans[i - 1].region == spans[i].region &&
                                   fabs(spans[i].start_us - spans[i - 1].end_us) < 1);
    }
}

static int waiting_span(const lister *l, int done) {
    enum { MOST_PASSED = 10000 };
    if (role_at(l, done) != POLLS || 10 * tally_of(l, done)->spinning > tally_of(l, done)->spans)
        return done;
    const rh_lane *lane = &l->trace->lanes[l->trace->spans[done].lane];
    int end = (int)fmin(lane->first_span + lane->span_count, (double)done + MOST_PASSED);
    for (int span = done + 1; span < end; span++)
        if (role_at(l, span) == COMMUNICATES || role_at(l, span) == ENDS) return span;
    return done;
}

static void put(lister *l, int span, rh_run_event_kind kind, int subject) {
    int place = l->places[span]++;
    if (!l->is_counting)
        l->run->events[place] = (rh_run_event){.span = span,
                                               .subject = subject,
                                               .slot = RH_ABSENT,
                                               .kind = (unsigned char)kind,
                                               .pieces = 1};
    else if (kind != RH_PASS && kind != RH_AWAIT_DEVICE)
        l->is_active[l->trace->spans[span].lane] = true;
}

/* Those that were moved on to a call come before its own events. */
static void put_waits(lister *l, bool moved) {
    const rh_trace *trace = l->trace;
    for (int sends = 0; sends < 2; sends++)
        for (int i = 0; i < trace->message_count; i++) {
            const rh_trace_message *m = &trace->messages[i];
            rh_calls calls = sends ? m->send : m->receive;
            int span = calls.done == calls.posted ? calls.done : waiting_span(l, calls.done);
            if (m->from != m->to && (span != calls.done) == moved)
                put(l, span, sends ? RH_AWAIT_SEND : RH_AWAIT_RECEIVE, i);
        }
    for (int i = 0; i < l->run->member_count; i++) {
        const rh_run_member *member = &l->run->members[i];
        if (!l->run->collectives[member->collective].has_wait) continue;
        int span = member->done == member->posted ? member->done : waiting_span(l, member->done);
        if ((span != member->done) == moved) put(l, span, RH_AWAIT_COLLECTIVE, i);
    }
}

static void put_device_calls(lister *l) {
    const rh_trace *trace = l->trace;
    const rh_run *run = l->run;
    for (int i = 0; i < trace->device_op_count; i++) {
        const rh_device_op *op = &trace->device_ops[i];
        put(l, op->launch == RH_ABSENT ? op->span : op->launch, RH_LAUNCH, i);
    }
    for (int i = 0; i < trace->device_wait_count; i++) {
        rh_device_wait wait = run->waits[i];
        if (trace->lanes[trace->spans[wait.span].lane].track != RH_TRACK_THREAD) continue;
        if (!i || run->waits[i - 1].span != wait.span)
            put(l, wait.span, wait.needed == RH_ABSENT ? RH_PASS : RH_AWAIT_DEVICE, i);
    }
}

static void put_all(lister *l) {
    const rh_trace *trace = l->trace;
    const rh_run *run = l->run;
    put_waits(l, true);
    for (int sends = 0; sends < 2; sends++)
        for (int i = 0; i < trace->message_count; i++) {
            const rh_trace_message *m = &trace->messages[i];
            if (m->from != m->to)
                put(l, (sends ? m->send : m->receive).posted,
                    sends ? RH_POST_SEND : RH_POST_RECEIVE, i);
        }
    for (int i = 0; i < run->member_count; i++)
        if (!run->collectives[run->members[i].collective].is_nccl)
            put(l, run->members[i].posted, RH_POST_COLLECTIVE, i);
    put_waits(l, false);
    put_device_calls(l);
    for (int span = 0; span < trace->span_count; span++) {
        role its = role_at(l, span);
        if (its == POLLS || its == PASSES) put(l, span, RH_PASS, RH_ABSENT);
        /* Its beginning and its end. */
        for (int end = 0; its == MARKS && end < 2; end++) put(l, span, RH_MARK, end);
    }
}

static double time_of(const rh_run *run, const rh_run_event *event) {
    if (event->kind != RH_LAUNCH) return rh_run_event_us(run, event);
    const rh_device_op *op = &run->trace->device_ops[event->subject];
    return run->trace->spans[op->span].start_us + op->issued_us;
}

/* Here `slot` is the place that an event had. A step ends before the next begins. */
static int by_time(const void *a, const void *b, void *run) {
    const rh_run_event *x = a, *y = b;
    double apart_us = time_of(run, x) - time_of(run, y);
    if (fabs(apart_us) > 1e-4) return apart_us < 0 ? -1 : 1;
    if (x->kind == RH_LAUNCH && y->kind == RH_LAUNCH) return x->subject - y->subject;
    return x->slot - y->slot;
}

static void sort_by_time(const lister *l, rh_run_event *events, int count) {
    bool is_sorted = true;
    for (int i = 0; i < count; i++) {
        events[i].slot = i;
        events[i].is_at_end = events[i].kind == RH_MARK && events[i].subject;
        is_sorted &= !i || by_time(&events[i - 1], &events[i], l->run) < 0;
    }
    if (!is_sorted) qsort_r(events, (size_t)count, sizeof *events, by_time, l->run);
}

static int label_of(lister *l, const rh_run_event *event) {
    rh_run *run = l->run;
    const rh_trace *trace = l->trace;
    const rh_span *span = &trace->spans[event->span];
    /* The members of a collective may call it from different lines. */
    if (event->kind == RH_POST_COLLECTIVE || event->kind == RH_AWAIT_COLLECTIVE) {
        const rh_run_collective *c = &run->collectives[run->members[event->subject].collective];
        const rh_run_member *first = &run->members[c->first_member];
        span = &trace->spans[event->kind == RH_POST_COLLECTIVE ? first->posted
                                                               : waiting_span(l, first->done)];
    }
    if (event->kind == RH_LAUNCH) span = &trace->spans[trace->device_ops[event->subject].span];
    rh_label label = {event->kind, span->region, span->site, RH_ABSENT};
    if (!trace->site_count && !trace->device_op_count && span->parent != RH_ABSENT)
        label.context = trace->spans[span->parent].region;
    uint64_t key = rh_hash(rh_hash(label.kind, (uint64_t)label.region << 8),
                           (uint64_t)(uint32_t)label.site << 32 | (uint32_t)label.context);
    int *index = rh_index_map_at(&l->label_of, key);
    if (*index == RH_ABSENT && RH_APPEND(&run->arena, run->labels, run->label_count, label))
        *index = run->label_count - 1;
    return *index;
}

/* From when on the host works again after an event. */
static double resumes_us(const lister *l, const rh_run_event *event, double now_us) {
    const rh_run *run = l->run;
    const rh_span *span = &l->trace->spans[event->span];
    int first = event->kind == RH_LAUNCH ? rh_run_first_wait(run, event->span) : event->subject;
    if (event->kind == RH_MARK) return now_us;
    if (event->kind == RH_LAUNCH) return now_us + run->device_ops[event->subject].host_us;
    if (event->kind == RH_PASS && first != RH_ABSENT)
        return fmax(now_us, span->end_us - (now_us > span->start_us ? 0 : 1));
    if (event->kind != RH_AWAIT_DEVICE) return fmax(now_us, span->end_us);
    RH_EACH_WAIT(wait, run, first)
    if (wait->needed != RH_ABSENT) {
        double end_us = l->trace->spans[l->trace->device_ops[wait->needed].span].end_us;
        now_us = fmax(now_us, fmin(span->end_us, end_us + run->host_sync_us));
    }
    return now_us;
}

typedef struct {
    rh_run_event *last; /* that is kept */
    double now_us, work_us;
    int polls;
    double polled_us; /* of that work, until the last poll */
} host;

static void end_work(host *h, double until_us, bool found_done) {
    h->work_us += fmax(0, until_us - h->now_us);
    h->now_us = fmax(h->now_us, until_us);
    h->last->work_us = (float)h->work_us;
    /* A program may stop polling once it is done, and would not have otherwise. */
    double pieces = h->polls + 1;
    if (h->polls && found_done)
        pieces = fmax(pieces, h->polls * h->work_us / fmax(h->polled_us, 1));
    h->last->pieces = (unsigned char)fmin(MOST_PIECES, pieces);
    *h = (host){h->last, .now_us = h->now_us};
}

static int find_edges(const lister *l, int rank, double *start_us, double *end_us) {
    const rh_trace *trace = l->trace;
    const rh_trace_rank *its = &trace->ranks[rank];
    const rh_lane *lane = &trace->lanes[its->first_lane];
    int first = lane->span_count ? lane->first_span : RH_ABSENT;
    bool has_started = false;
    *start_us = its->start_us;
    *end_us = its->end_us;
    for (int span = lane->first_span; span < lane->first_span + lane->span_count; span++) {
        if (role_at(l, span) == STARTS && !has_started)
            *start_us = trace->spans[first = span].end_us;
        has_started |= role_at(l, span) == STARTS;
        if (role_at(l, span) == ENDS) *end_us = trace->spans[span].start_us;
    }
    for (; first == RH_ABSENT && lane < trace->lanes + its->first_lane + its->lane_count; lane++)
        if (lane->span_count) first = lane->first_span;
    return first;
}

/* Moves the events that are kept to the end of those of the earlier ranks. */
static void find_rank_events(lister *l, int rank, rh_run_event *events, int count) {
    rh_run *run = l->run;
    double start_us = 0, end_us = 0;
    int first = find_edges(l, rank, &start_us, &end_us);
    run->first_event[rank] = run->event_count;
    if (first == RH_ABSENT) return;
    run->start_us = fmin(run->start_us, start_us);
    run->end_us = fmax(run->end_us, end_us);
    sort_by_time(l, events, count);
    /* A lone rank has no messages, and still waits for its core. */
    const rh_trace_rank *its = &l->trace->ranks[rank];
    if (!memchr(l->is_active + its->first_lane, true, (size_t)its->lane_count))
        l->is_active[its->first_lane] = true;
    host h = {&run->events[run->event_count++], .now_us = start_us};
    *h.last = (rh_run_event){0, first, RH_ABSENT, RH_ABSENT, .kind = RH_MARK, .pieces = 1};
    int last_mark = count - 1;
    while (last_mark >= 0 && events[last_mark].kind != RH_MARK) last_mark--;
    for (int i = 0; i < count; i++) {
        rh_run_event event = events[i];
        if (!l->is_active[l->trace->spans[event.span].lane]) continue;
        if (event.is_at_end && i != last_mark) continue;
        double time_us = fmin(time_of(run, &event), end_us);
        if (event.kind == RH_PASS) {
            h.work_us += fmax(0, time_us - h.now_us);
            bool polls = role_at(l, event.span) == POLLS && event.span != h.last->span;
            if (polls) h.polls++, h.polled_us = h.work_us;
            h.now_us = resumes_us(l, &event, fmax(h.now_us, time_us));
            continue;
        }
        end_work(&h, time_us, event.kind != RH_MARK && event.kind != RH_LAUNCH);
        event.label = label_of(l, &event);
        event.slot = RH_ABSENT;
        h.now_us = resumes_us(l, &event, h.now_us);
        *(h.last = &run->events[run->event_count++]) = event;
    }
    end_work(&h, end_us, false);
}

static bool is_post(const rh_run_event *event) { return event->kind <= RH_POST_SEND; }

static struct pair *pair_at(lister *l, const rh_run_event *event) {
    int *index =
        rh_index_map_at(&l->pair_of, (uint64_t)event->label << 32 | (uint32_t)event[1].label);
    if (*index == RH_ABSENT && RH_APPEND(&l->scratch, l->pairs, l->pair_count, (struct pair){0}))
        *index = l->pair_count - 1;
    return *index == RH_ABSENT ? NULL : &l->pairs[*index];
}

/* Whether the next event may be taken with it. That goes by the two places, not by this one time,
 * so that all steps come out alike. */
static bool may_join(const rh_run_event *event) {
    return rh_is_message_end(event->kind) && rh_is_message_end(event[1].kind) &&
           (is_post(event) == is_post(event + 1) || is_post(event));
}

static bool leads_on(lister *l, const rh_run_event *event) {
    if (!may_join(event)) return false;
    if (event->span == event[1].span) return true;
    const struct pair *pair = pair_at(l, event);
    return pair && 5 * pair->tiny >= 4 * pair->count && event->work_us < 100 * TINY_US;
}

/* Of posts or of waits in a row, the receives come first, and the work after them all. */
static void join(rh_run_event *events, int count, rh_run_event *room) {
    float work_us = 0;
    unsigned char pieces = events[count - 1].pieces;
    int placed = 0;
    for (int kind = 0; kind < RH_MESSAGE_ENDS; kind++)
        for (int i = 0; i < count; i++)
            if (events[i].kind == kind) room[placed++] = events[i];
    for (int i = 0; i < count; i++) {
        events[i] = room[i];
        work_us += events[i].work_us;
        events[i].work_us = 0;
        events[i].pieces = 1;
        events[i].joins = i && events[i].label == events[i - 1].label;
    }
    events[count - 1].work_us = work_us;
    events[count - 1].pieces = pieces;
}

/* A rank's first event is a mark, so nothing joins across ranks. */
static void join_all(lister *l) {
    enum { MOST_JOINED = 4096 };
    rh_run_event *events = l->run->events, *end = events + l->run->event_count;
    rh_run_event *room = RH_NEW(&l->scratch, rh_run_event, MOST_JOINED);
    for (const rh_run_event *event = events; event + 1 < end; event++) {
        struct pair *pair =
            may_join(event) && event->span != event[1].span ? pair_at(l, event) : NULL;
        if (pair) pair->count++, pair->tiny += event->work_us < TINY_US;
    }
    for (rh_run_event *first = events, *last = first; room && first < end; first = ++last) {
        while (last + 1 < end && last - first < MOST_JOINED - 1 && leads_on(l, last)) last++;
        if (last > first) join(first, (int)(last - first) + 1, room);
    }
}

static void point_back(rh_run *run) {
    for (int i = 0; i < run->trace->message_count; i++)
        for (int end = 0; end < RH_MESSAGE_ENDS; end++) run->message_events[i][end] = RH_ABSENT;
    for (int i = 0; i < run->event_count; i++) {
        const rh_run_event *event = &run->events[i];
        if (rh_is_message_end(event->kind)) run->message_events[event->subject][event->kind] = i;
        if (event->kind == RH_POST_COLLECTIVE || event->kind == RH_AWAIT_COLLECTIVE)
            run->members[event->subject].events[event->kind == RH_AWAIT_COLLECTIVE] = i;
        if (event->kind != RH_LAUNCH) continue;
        rh_run_device_op *op = &run->device_ops[event->subject];
        op->event = i;
        if (op->member != RH_ABSENT) run->members[op->member].events[0] = i;
    }
}

static void list(lister *l) {
    rh_run *run = l->run;
    const rh_trace *trace = l->trace;
    for (int i = 0; i < trace->region_count; i++) l->roles[i] = role_of(trace, &trace->regions[i]);
    find_spins(l);
    put_all(l);
    /* The events are first laid out after room for each rank's start. */
    long count = run->ranks;
    for (int span = 0; span < trace->span_count; span++) {
        count += l->places[span];
        l->places[span] = (int)count - l->places[span];
    }
    run->events = RH_NEW(&run->arena, rh_run_event, count);
    rh_label start = {RH_MARK, RH_OUTSIDE, RH_ABSENT, RH_ABSENT};
    if (!RH_APPEND(&run->arena, run->labels, run->label_count, start) || !run->events) return;
    l->is_counting = false;
    put_all(l);
    run->start_us = trace->end_us;
    for (int rank = 0, first = run->ranks; rank < run->ranks; rank++) {
        const rh_lane *last =
            &trace->lanes[trace->ranks[rank].first_lane + trace->ranks[rank].lane_count - 1];
        int spans = last->first_span + last->span_count, end = spans ? l->places[spans - 1] : first;
        find_rank_events(l, rank, run->events + first, end - first);
        first = end;
    }
    run->first_event[run->ranks] = run->event_count;
    if (run->arena.failed) return;
    join_all(l);
    point_back(run);
}

void rh_run_list_events(rh_run *run) {
    const rh_trace *trace = run->trace;
    lister l = {run, trace, .is_counting = true};
    l.roles = RH_NEW(&l.scratch, role, trace->region_count);
    l.polls = RH_NEW(&l.scratch, poll_tally, trace->site_count + trace->region_count);
    l.places = RH_NEW(&l.scratch, int, trace->span_count);
    l.is_active = RH_NEW(&l.scratch, bool, trace->lane_count);
    run->first_event = RH_NEW(&run->arena, int, run->ranks + 1);
    run->message_events =
        rh_arena_take(&run->arena, (size_t)trace->message_count, sizeof *run->message_events);
    if (!l.scratch.failed && !run->arena.failed) list(&l);
    run->arena.failed |= !rh_index_map_free(&l.label_of);
    run->arena.failed |= !rh_index_map_free(&l.pair_of) || l.scratch.failed;
    rh_arena_free(&l.scratch);
}
