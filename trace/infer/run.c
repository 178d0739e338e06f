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
    if (trace->lacks[RH_GAP_ONE_SIDED] || trace->lacks[RH_GAP_OTHER_JOBS])
        rh_assume(all, &run->arena,
                  "one-sided calls, and messages to other jobs, take as long as "
                  "they did in the trace, on any machine");
    run->shares_cores =
        rh_words_find(RH_WORDS_N(trace->regions, trace->region_count), RH_NO_CORE) >= 0;
    if (run->shares_cores)
        rh_assume(all, &run->arena,
                  "the traced ranks shared cores; the time for which they had none is left out of "
                  "their work, but is in the measured times");
}

rh_run *rh_run_infer(const rh_trace *trace, rh_error *error) {
    static void (*const STAGES[])(rh_run *) = {note_assumptions,   rh_run_gather_collectives,
                                               rh_run_time_device, rh_run_match_nccl,
                                               rh_run_list_events, rh_run_align,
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
