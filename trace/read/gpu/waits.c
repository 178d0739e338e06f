/* Finds which kernels and copies each host call and each stream waited for.
 *
 * The host's calls and the launches are gone through in the order of time. Where a profile does not
 * name what a call waited for, it is taken to be all that had ended when the wait did. That keeps
 * every order that was seen, and may keep some that the program did not ask for. */
#include "trace/read/gpu/process.h"

#include <math.h>
#include <stdlib.h>

/* By this much the host's and the device's clocks may disagree. */
static const double SLACK_US = 3;

/* An op that starts this soon after another's end may have waited for it. */
static const double PROMPT_US = 20;

/* A copy from pageable memory returns when its last piece is staged: this part before its end. */
static const double STAGED_TAIL = 0.02;

/* CUDA holds a host back at about 1,000 outstanding commands, of which events are some. */
enum { FULL_QUEUE = 400, MOST_COMPARED_STREAMS = 64 };

typedef struct {
    int64_t key;
    int *ops, count;             /* issued so far */
    int ended;                   /* of those, at the time that the walk has come to */
    int known;                   /* how many of them the host has waited for */
    int *awaited, awaited_count; /* by its next op, as records say */
    double last_issue_us;
} stream;

typedef struct {
    rh_builder *builder;
    rh_profiled_process *process;
    const rh_device_event *events;
    int first_op; /* in the trace */
    rh_arena arena;
    stream *streams;
    int stream_count;
    rh_index_map stream_of, sync_of;
    double unnamed_wait_us; /* the latest call that made some stream wait for some event */
} walk;

/* By its number alone, which is unique in a process: records of waits may name another device. */
static stream *stream_at(walk *w, int64_t key) {
    int *index = rh_index_map_at(&w->stream_of, (uint32_t)key);
    if (*index == RH_ABSENT && RH_APPEND(&w->arena, w->streams, w->stream_count,
                                         (stream){key, .last_issue_us = -INFINITY}))
        *index = w->stream_count - 1;
    return *index == RH_ABSENT ? NULL : &w->streams[*index];
}

/* The youngest, of a program that keeps making streams. */
#define EACH_STREAM(s, w)                                                                          \
    for (stream * (s) =                                                                            \
             (w)->streams ? (w)->streams + (int)fmax(0, (w)->stream_count - MOST_COMPARED_STREAMS) \
                          : NULL;                                                                  \
         (s) && (s) < (w)->streams + (w)->stream_count; (s)++)

static void add_wait(const walk *w, int span, int op) {
    rh_trace *trace = w->builder->trace;
    RH_APPEND(&trace->arena, trace->device_waits, trace->device_wait_count,
              (rh_device_wait){span, op == RH_ABSENT ? op : w->first_op + op});
}

/* How many of its ops had been issued, or had ended, by then. */
static int count_by(const walk *w, const stream *s, double time_us, bool ended) {
    int low = 0, high = s->count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        const rh_device_event *event = &w->events[s->ops[middle]];
        if ((ended ? event->end_us : event->op.issued_us) <= time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Unless the call is sure to have waited for the stream, the times must bear that out. */
static void await(const walk *w, stream *s, int count, const rh_host_event *call, bool is_sure) {
    if (count <= s->known) return;
    if (!is_sure && w->events[s->ops[count - 1]].end_us > call->end_us + SLACK_US) return;
    s->known = count;
    add_wait(w, call->span, s->ops[count - 1]);
}

static const rh_host_event *call_of(const walk *w, int64_t correlation) {
    int index = *rh_index_map_at(&w->process->call_of, (uint64_t)correlation);
    return index == RH_ABSENT ? NULL : &RH_ITEMS(rh_host_event, w->process->calls)[index];
}

static rh_sync_record record_of(walk *w, const rh_host_event *call) {
    int index = *rh_index_map_at(&w->sync_of, (uint64_t)call->correlation);
    if (index == RH_ABSENT) return (rh_sync_record){0, -1, -1, -1};
    return RH_ITEMS(rh_sync_record, w->process->syncs)[index];
}

/* The stream that the event was recorded in, and how many ops came before. NULL if unknown. */
static stream *find_event(walk *w, rh_sync_record record, int *count) {
    const rh_host_event *recording = record.event_stream >= 0 && record.event_recorded >= 0
                                         ? call_of(w, record.event_recorded)
                                         : NULL;
    stream *source = recording ? stream_at(w, record.event_stream) : NULL;
    if (source) *count = count_by(w, source, recording->start_us, false);
    return source;
}

static void make_stream_wait(walk *w, const rh_host_event *call) {
    rh_sync_record record = record_of(w, call);
    int count = 0;
    const stream *source = record.stream >= 0 ? find_event(w, record, &count) : NULL;
    if (!source) w->unnamed_wait_us = call->start_us;
    if (!source || !count) return;
    int op = source->ops[count - 1];
    stream *waiting = stream_at(w, record.stream);
    if (waiting) RH_APPEND(&w->arena, waiting->awaited, waiting->awaited_count, op);
}

/* The stream whose running dry ended a call, or NULL. */
static stream *last_to_drain(walk *w, const rh_host_event *call) {
    stream *last = NULL;
    double last_us = fmax(call->start_us, call->end_us - PROMPT_US);
    EACH_STREAM(s, w) {
        double end_us = s->count ? w->events[s->ops[s->count - 1]].end_us : -INFINITY;
        if (end_us >= last_us && end_us <= call->end_us + SLACK_US) last = s, last_us = end_us;
    }
    return last;
}

static void synchronise(walk *w, const rh_host_event *call, const char *name) {
    rh_sync_record record = record_of(w, call);
    bool is_for_event = strstr(name, "Event");
    int count = 0;
    stream *named = is_for_event ? find_event(w, record, &count) : NULL;
    if (strstr(name, "Stream") && record.stream >= 0 && (named = stream_at(w, record.stream)))
        count = named->count;
    /* The default stream has no ops of its own to show for what it waits for. */
    if (named && !named->count) named = NULL;
    if (!named && strstr(name, "Stream") && (named = last_to_drain(w, call))) count = named->count;
    if (named) {
        await(w, named, count, call, true);
        return;
    }
    EACH_STREAM(s, w)
    await(w, s, is_for_event ? count_by(w, s, call->end_us, true) : s->count, call,
          strstr(name, "Device") || strstr(name, "Ctx"));
}

static void check_queue(walk *w, const rh_host_event *call) {
    int outstanding = 0;
    if (call->end_us - call->start_us < PROMPT_US / 2) return;
    EACH_STREAM(s, w) {
        while (s->ended < s->count && w->events[s->ops[s->ended]].end_us <= call->start_us)
            s->ended++;
        outstanding += s->count - s->ended;
    }
    if (outstanding >= FULL_QUEUE) add_wait(w, call->span, RH_ABSENT);
}

static void take_call(walk *w, const rh_host_event *call) {
    const char *name = w->builder->trace->regions[call->region].name;
    if (strstr(name, "StreamWaitEvent")) make_stream_wait(w, call);
    if (strstr(name, "Synchronize") || (strstr(name, "Free") && !strstr(name, "Async")))
        synchronise(w, call, name);
    else
        check_queue(w, call);
}

/* What another stream had been given before the wait, and had ended when this op began. */
static void infer_stream_waits(const walk *w, const stream *own, const rh_device_event *event,
                               double wait_us) {
    EACH_STREAM(s, w) {
        int issued = count_by(w, s, wait_us, false);
        int count = (int)fmin(issued, count_by(w, s, event->start_us + SLACK_US, true));
        if (s == own || count <= s->known) continue;
        if (count == issued || event->start_us - w->events[s->ops[count - 1]].end_us < PROMPT_US)
            add_wait(w, event->op.span, s->ops[count - 1]);
    }
}

/* A copy to pageable memory blocks until it is done, and a small one from there until its turn. */
static void check_copy(walk *w, stream *s, const rh_device_event *event) {
    if (event->call == RH_ABSENT) return;
    const rh_host_event *call = &RH_ITEMS(rh_host_event, w->process->calls)[event->call];
    const char *name = w->builder->trace->regions[call->region].name;
    if (!strstr(name, "Memcpy")) return;
    bool is_slow = call->end_us - call->start_us > PROMPT_US;
    bool may_block = event->op.kind == RH_DEVICE_TO_HOST || is_slow || !strstr(name, "Async");
    if (may_block &&
        event->end_us <= call->end_us + STAGED_TAIL * (event->end_us - event->start_us)) {
        s->known = s->count;
        add_wait(w, call->span, s->ops[s->count - 1]);
    } else if (is_slow && s->count > 1 && w->events[s->ops[s->count - 2]].end_us > call->start_us) {
        await(w, s, s->count - 1, call, false);
    }
}

static void take_launch(walk *w, int index) {
    const rh_device_event *event = &w->events[index];
    stream *s = stream_at(w, event->stream);
    if (!s) return;
    for (int i = 0; i < s->awaited_count; i++) add_wait(w, event->op.span, s->awaited[i]);
    s->awaited = NULL;
    s->awaited_count = 0;
    if (event->op.is_in_graph || event->call == RH_ABSENT)
        infer_stream_waits(w, s, event, event->op.issued_us);
    else if (isfinite(w->unnamed_wait_us) && w->unnamed_wait_us >= s->last_issue_us)
        infer_stream_waits(w, s, event, w->unnamed_wait_us);
    s->last_issue_us = event->op.issued_us;
    if (RH_APPEND(&w->arena, s->ops, s->count, index)) check_copy(w, s, event);
}

static int by_start(const void *a, const void *b) {
    const rh_host_event *x = *(const rh_host_event *const *)a,
                        *y = *(const rh_host_event *const *)b;
    if (x->start_us != y->start_us) return x->start_us < y->start_us ? -1 : 1;
    return (x->correlation > y->correlation) - (x->correlation < y->correlation);
}

static bool comes_before(const rh_device_event *event, const rh_host_event *call) {
    return event->op.issued_us < call->start_us ||
           (event->op.issued_us == call->start_us && event->correlation < call->correlation);
}

void rh_process_find_waits(rh_builder *builder, rh_profiled_process *process) {
    int op_count = RH_LENGTH(rh_device_event, process->device), call_count = 0;
    walk w = {builder, process, RH_ITEMS(rh_device_event, process->device),
              builder->trace->device_op_count - op_count, .unnamed_wait_us = -INFINITY};
    const rh_host_event **calls =
        RH_NEW(&w.arena, const rh_host_event *, RH_LENGTH(rh_host_event, process->calls));
    for (int i = 0; calls && i < RH_LENGTH(rh_host_event, process->calls); i++)
        if (RH_ITEMS(rh_host_event, process->calls)[i].correlation)
            calls[call_count++] = &RH_ITEMS(rh_host_event, process->calls)[i];
    for (int i = 0; i < RH_LENGTH(rh_sync_record, process->syncs); i++)
        *rh_index_map_at(&w.sync_of,
                         (uint64_t)RH_ITEMS(rh_sync_record, process->syncs)[i].correlation) = i;
    if (calls) qsort((void *)calls, (size_t)call_count, sizeof(rh_host_event *), by_start);
    for (int call = 0, op = 0; !w.arena.failed && (call < call_count || op < op_count);)
        if (call == call_count || (op < op_count && comes_before(&w.events[op], calls[call])))
            take_launch(&w, op++);
        else
            take_call(&w, calls[call++]);
    bool has_streams = rh_index_map_free(&w.stream_of), has_syncs = rh_index_map_free(&w.sync_of);
    if (!has_streams || !has_syncs || w.arena.failed)
        builder->failed = !rh_out_of_memory(builder->error);
    rh_arena_free(&w.arena);
}
