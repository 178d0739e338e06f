/* Infers a run from a trace, says what that assumes, and names its places. */
#include "trace/infer/run.h"

#include <math.h>
#include <stdio.h>

static bool check(const rh_trace *trace, rh_error *error) {
    if (trace->world_size > RH_MAX_RANKS)
        return RH_REFUSE(error, "the run has more than the limit of %d ranks", RH_MAX_RANKS);
    if (strcmp(trace->origin, "simulated") == 0 || strcmp(trace->origin, "measured") == 0)
        return RH_REFUSE(error, "the trace is of a step that has a graph already; use that");
    if (trace->device_op_count) return true;
    if (trace->lacks[RH_GAP_MPI_CALLS])
        return RH_REFUSE(error, "the trace has no MPI calls and no kernels, so its work cannot be "
                                "told from its waiting");
    return trace->rank_count == 1 || rh_knows_waits(trace) ||
           RH_REFUSE(error,
                     "the trace does not say which ranks its %s joined; record the run with "
                     "\"rehearse trace\"",
                     trace->lacks[RH_GAP_MESSAGES] ? "messages" : "collective calls");
}

static void note_assumptions(rh_run *run) {
    const rh_trace *trace = run->trace;
    rh_assumptions *all = &run->assumptions;
    if (trace->world_size > run->ranks)
        rh_assume(all, &run->arena,
                  "the profile holds %d of %d ranks; the others are taken to do what those do, and "
                  "any wait for them is part of the time of the call or the NCCL op that waited",
                  run->ranks, trace->world_size);
    else if (trace->lacks[RH_GAP_EVENTS] || trace->lacks[RH_GAP_MESSAGES])
        rh_assume(all, &run->arena,
                  "a call whose other side is not in the profile counts as work, "
                  "with all its waiting");
    if (trace->device_op_count)
        rh_assume(all, &run->arena,
                  "the host's work includes what the profiler cost, so a program that waits for "
                  "its host is faster without it, and gains less from fewer launches");
    if (trace->lacks[RH_GAP_ONE_SIDED] || trace->lacks[RH_GAP_OTHER_JOBS])
        rh_assume(all, &run->arena,
                  "one-sided calls, and messages to other jobs, take as long as "
                  "they did in the trace, on any machine");
}

/* Of the ranks' time. Less than this is no cause for a remark. */
static const double NOTABLE_PART = 0.02;

/* By region: its part of all ranks' time between the run's start and its end. */
static const double *parts_of_run(const rh_run *run, rh_arena *arena) {
    const rh_trace *trace = run->trace;
    double *parts = RH_NEW(arena, double, trace->region_count);
    double all_us = fmax(1e-9, run->ranks * (run->end_us - run->start_us));
    for (const rh_span *s = trace->spans; parts && s < trace->spans + trace->span_count; s++)
        parts[s->region] +=
            fmax(0, fmin(s->end_us, run->end_us) - fmax(s->start_us, run->start_us)) / all_us;
    return parts;
}

static void note_shared_cores(rh_run *run, const double *parts) {
    int region = rh_no_core_region(run->trace);
    if (region < 0) return;
    bool is_crowded = run->trace->regions[region].activity == RH_ACTIVITY_IDLE;
    run->shares_cores = is_crowded || parts[region] >= NOTABLE_PART;
    if (run->shares_cores)
        rh_assume(&run->assumptions, &run->arena,
                  "the traced ranks shared cores%s; the time for which they had none%s is left out "
                  "of their work, but is in the measured times, and their work's scatter from step "
                  "to step is evened out",
                  is_crowded ? "" : " with other processes or threads",
                  is_crowded ? ", or spent on making communicators," : "");
}

static bool counts_as_work(const rh_trace_region *region) {
    return region->activity == RH_ACTIVITY_OTHER_MPI && !strstr(region->name, "_Init") &&
           strcmp(region->name, "MPI_Session_init") != 0 && !strcasestr(region->name, "finalize");
}

static void note_unsimulated_calls(rh_run *run, const double *parts) {
    const rh_trace *trace = run->trace;
    double sum = 0;
    int most = RH_ABSENT;
    for (int i = 0; i < trace->region_count; i++) {
        if (!counts_as_work(&trace->regions[i]) || rh_is_crowded_meeting(trace, &trace->regions[i]))
            continue;
        sum += parts[i];
        if (most == RH_ABSENT || parts[i] > parts[most]) most = i;
    }
    if (sum >= NOTABLE_PART)
        rh_assume(&run->doubts, &run->arena,
                  "%.0f%% of the traced run went to calls that are not simulated, most to %s; they "
                  "count as work, with all their waiting, on any machine",
                  100 * fmin(1, sum), rh_printable(trace->regions[most].name).text);
}

/* The simulator lets a send end before its receive is posted if it is under the eager limit. */
static void note_synchronous_sends(rh_run *run) {
    enum { MOST_EAGER_BYTES = 65536 };
    const rh_trace *trace = run->trace;
    double held_us = 0;
    for (int i = 0; i < trace->message_count; i++) {
        const rh_trace_message *m = &trace->messages[i];
        const rh_span *wait = &trace->spans[m->send.done];
        if (m->bytes <= MOST_EAGER_BYTES &&
            strcasestr(rh_span_region(trace, m->send.posted)->name, "ssend"))
            held_us += fmax(0, fmin(wait->end_us, trace->spans[m->receive.posted].start_us) -
                                   wait->start_us);
    }
    double part = held_us / fmax(1e-9, run->ranks * (run->end_us - run->start_us));
    if (part >= NOTABLE_PART)
        rh_assume(&run->doubts, &run->arena,
                  "in %.0f%% of the traced run a synchronous send waited for its receive; it is "
                  "simulated as a standard send, which does not if it is small, so MPI_Send may "
                  "gain that time",
                  100 * fmin(1, part));
}

static void note_doubts(rh_run *run) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    const double *parts = parts_of_run(run, &scratch);
    if ((run->arena.failed |= scratch.failed)) return;
    note_shared_cores(run, parts);
    note_unsimulated_calls(run, parts);
    note_synchronous_sends(run);
}

rh_run *rh_run_infer(const rh_trace *trace, rh_error *error) {
    static void (*const STAGES[])(rh_run *) = {note_assumptions,     rh_run_gather_collectives,
                                               rh_run_time_device,   rh_run_match_nccl,
                                               rh_run_list_events,   note_doubts,
                                               rh_run_even_out_work, rh_run_align,
                                               rh_run_find_steps};
    if (!check(trace, error)) return NULL;
    rh_arena arena = {0};
    rh_run *run = RH_NEW(&arena, rh_run, 1);
    if (!rh_arena_ok(&arena, error)) return NULL;
    *run = (rh_run){.arena = arena, .trace = trace, .ranks = trace->rank_count};
    for (int i = 0; i < RH_COUNT(STAGES) && !run->arena.failed; i++) STAGES[i](run);
    if (rh_arena_ok(&run->arena, error) &&
        (run->step_count || RH_REFUSE(error, "the trace holds no call to infer a step from")))
        return run;
    rh_run_free(run);
    return NULL;
}

void rh_run_free(rh_run *run) {
    if (run) rh_arena_free(&run->arena);
}

/* Leaves room for a line's number. */
static rh_label_text printable(const char *text, size_t length) {
    rh_label_text made = {""};
    size_t used = 0;
    for (const char *c = text; c < text + length && used < sizeof made.text - 20;) {
        int bytes = (unsigned char)*c < ' ' || *c == 0x7F ? 0 : rh_utf8_length(c);
        memcpy(made.text + used, bytes ? c : "?", bytes ? (size_t)bytes : 1);
        used += bytes ? (size_t)bytes : 1;
        c += bytes ? bytes : 1;
    }
    return made;
}

rh_label_text rh_printable(const char *text) { return printable(text, strlen(text)); }

/* A kernel goes without its type, its template's arguments and its parameters. */
rh_label_text rh_label_call(const rh_run *run, int label) {
    const char *name = run->trace->regions[run->labels[label].region].name;
    size_t length = strlen(name);
    if (run->labels[label].kind == RH_LAUNCH) {
        if (strncmp(name, "void ", strlen("void ")) == 0) name += strlen("void ");
        const char *unnamed = strstr(name, "(anonymous namespace)::");
        if (unnamed && unnamed <= name + strcspn(name, "<("))
            name = unnamed + strlen("(anonymous namespace)::");
        length = strcspn(name, "<(");
        while (length && name[length - 1] == ' ') length--;
    }
    return length ? printable(name, length) : (rh_label_text){"unnamed"};
}

rh_label_text rh_label_place(const rh_run *run, int label) {
    const rh_label *l = &run->labels[label];
    if (l->site == RH_ABSENT) return rh_label_call(run, label);
    const rh_trace_site *site = &run->trace->sites[l->site];
    const char *name = site->line || !*site->function ? site->file : site->function;
    rh_label_text place = printable(name, strlen(name));
    if (site->line) snprintf(strchr(place.text, 0), 16, ":%d", site->line);
    return place;
}
