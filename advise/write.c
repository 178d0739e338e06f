/* Puts advice into words and into JSON. */
#include "advise/advice.h"

#include <math.h>
#include <stdio.h>

enum { MOST_PLACES = 6, MOST_UNWORTHY = 6, MOST_SITES = RH_MOST_PLACE_LABELS + 2 };

typedef struct {
    char text[32];
} phrase;

static phrase duration(double us) {
    phrase p;
    const char *unit = us >= 1e6 ? "s" : us >= 1e3 ? "ms" : "us";
    double value = us / (us >= 1e6 ? 1e6 : us >= 1e3 ? 1e3 : 1);
    snprintf(p.text, sizeof p.text, "%.*f %s", value >= 100 ? 0 : value >= 10 ? 1 : 2, value, unit);
    return p;
}

void rh_label_describe(const rh_run *run, int label, rh_text *text) {
    const rh_label *l = &run->labels[label];
    const rh_trace *trace = run->trace;
    if (l->kind == RH_MARK) {
        rh_text_format(text, "the start of %s", label ? "a step" : "the run");
        return;
    }
    rh_text_format(text, "%s", rh_label_call(run, label).text);
    if (l->context != RH_ABSENT)
        rh_text_format(text, " in %s", rh_printable(trace->regions[l->context].name).text);
    if (l->site == RH_ABSENT) return;
    const rh_trace_site *site = &trace->sites[l->site];
    if (*site->function) rh_text_format(text, " in %s", rh_printable(site->function).text);
    rh_text_format(text, " at %s", rh_printable(site->file).text);
    if (site->line) rh_text_format(text, ":%d", site->line);
}

static bool are_one_call(const rh_label *a, const rh_label *b) {
    return a->region == b->region && a->site == b->site && a->context == b->context;
}

/* Each call once. A change with no calls of its own, or of work, has those round its work. */
static int list_sites(const rh_run *run, const rh_advice_item *item, int *labels) {
    const rh_change_place *place = &item->place;
    bool is_of_work =
        !place->label_count || item->change == &rh_balance || item->change == &rh_balance_all;
    int count = 0;
    for (int i = 0; i < place->label_count + 2 * (is_of_work && place->work_label != RH_NONE);
         i++) {
        int label = i < place->label_count    ? place->labels[i]
                    : i == place->label_count ? place->work_label
                                              : place->next_label;
        bool is_new = label != RH_NONE;
        for (int j = 0; j < count && is_new; j++)
            is_new = !are_one_call(&run->labels[labels[j]], &run->labels[label]);
        if (is_new) labels[count++] = label;
    }
    return count;
}

static void describe_work(const rh_run *run, int label, int next, rh_text *text) {
    bool is_kernel = run->labels[label].kind == RH_LAUNCH;
    if (!is_kernel && next != RH_NONE && are_one_call(&run->labels[label], &run->labels[next]))
        next = RH_NONE;
    rh_text_format(text, "%s",
                   is_kernel         ? ""
                   : next == RH_NONE ? "the work after "
                                     : "the work between ");
    rh_label_describe(run, label, text);
    if (next == RH_NONE || (is_kernel && next == label)) return;
    rh_text_format(text, is_kernel ? " to " : " and ");
    rh_label_describe(run, next, text);
}

static void write_text(rh_writer *writer, const char *key, rh_text *text) {
    rh_write_string(writer, key, rh_text_string(text));
    writer->text.failed |= text->failed;
    rh_text_free(text);
}

/* The calls of one line together, and the work after each. */
typedef struct {
    int label;
    bool is_work;
    double us;
} place_time;

static int list_places(const rh_advice *advice, place_time *places) {
    const rh_run *run = advice->scenario.run;
    int count = 0;
    for (int i = 0; i < 2 * run->label_count; i++) {
        place_time p = {i / 2, .is_work = i % 2};
        bool is_first = true;
        for (int other = 0; other < run->label_count && is_first; other++) {
            if (!are_one_call(&run->labels[other], &run->labels[p.label])) continue;
            is_first = other >= p.label;
            p.us += p.is_work ? advice->prediction.labels[other].work_us
                              : advice->prediction.labels[other].call_us;
        }
        if (!is_first || p.us < 0.01 * advice->prediction.time.us) continue;
        int at = count < MOST_PLACES ? count++ : MOST_PLACES;
        for (; at && places[at - 1].us < p.us; at--)
            if (at < MOST_PLACES) places[at] = places[at - 1];
        if (at < MOST_PLACES) places[at] = p;
    }
    return count;
}

static void describe_place(const rh_run *run, place_time place, rh_text *text) {
    rh_run_event_kind kind = run->labels[place.label].kind;
    rh_text_format(text, "%s",
                   place.is_work       ? "work after "
                   : kind == RH_LAUNCH ? "waiting for the GPU after "
                                       : "");
    rh_label_describe(run, place.label, text);
}

static double work_us(const rh_advice *advice) {
    double us = 0;
    for (int label = 0; label < advice->scenario.run->label_count; label++)
        us += advice->prediction.labels[label].work_us;
    return us;
}

static double main_steps_part(const rh_advice *advice) {
    return advice->step_us * advice->scenario.run->kinds->count /
           fmax(1e-9, advice->prediction.time.us);
}

/* A short profile may be mostly its program's setting up. */
static bool pays_later(const rh_advice *advice, int item) {
    return item >= advice->worthwhile_count && main_steps_part(advice) < 0.5 &&
           advice->items[item].step_gain >= RH_LEAST_GAIN;
}

static bool any_pays_later(const rh_advice *advice) {
    for (int item = 0; item < advice->item_count; item++)
        if (pays_later(advice, item)) return true;
    return false;
}

static void write_gain(const rh_advice *advice, rh_gain gain, rh_writer *writer) {
    rh_write_measured(writer, "gain", gain.times);
    rh_write_list(writer, "gain_interval", RH_INLINE);
    rh_write_measured(writer, NULL, gain.low);
    rh_write_measured(writer, NULL, gain.high);
    rh_write_list_end(writer);
    rh_write_measured(writer, "saved_us", advice->prediction.time.us * (1 - 1 / gain.times));
}

static void write_step(rh_shown_step shown, rh_writer *writer, const char *key) {
    enum { MOST_INTERVALS = 5000 };
    const rh_timeline *timeline = shown.timeline;
    if (!timeline) return;
    rh_write_object(writer, key, RH_INLINE);
    rh_write_number(writer, "rank", timeline->rank);
    rh_write_measured(writer, "end_us", timeline->end_us);
    rh_write_list(writer, "intervals", RH_INLINE);
    for (int i = 0; i < timeline->count && i < MOST_INTERVALS; i++) {
        const rh_interval *interval = &timeline->intervals[i];
        const rh_op *op = interval->op == RH_NONE ? NULL : &shown.graph->ops[interval->op];
        bool is_mpi = op && (rh_op_is_wait(op) || rh_op_has_messages(op));
        rh_activity activity =
            interval->lane != RH_LANE_HOST
                ? (op && rh_op_is_kernel(op) ? RH_ACTIVITY_WORK : RH_ACTIVITY_TRANSFER)
            : is_mpi               ? RH_ACTIVITY_MESSAGES
            : interval->is_waiting ? RH_ACTIVITY_IDLE
                                   : RH_ACTIVITY_WORK;
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "start", interval->start_us);
        rh_write_number(writer, "end", interval->end_us);
        rh_write_number(writer, "lane", interval->lane);
        rh_write_string(writer, "name", op ? op->name : "wait for the streams");
        rh_write_string(writer, "activity", rh_activity_name(activity));
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

static void write_item(const rh_advice *advice, int index, bool has_timelines, rh_writer *writer) {
    const rh_advice_item *item = &advice->items[index];
    const rh_run *run = advice->scenario.run;
    int labels[MOST_SITES], count = list_sites(run, item, labels);
    rh_text text = {0};
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_write_string(writer, "change", item->change->action);
    rh_write_string(writer, "kind", item->change->name);
    write_gain(advice, item->gain, writer);
    if (item->step_gain > 0) rh_write_measured(writer, "step_gain", item->step_gain);
    if (pays_later(advice, index)) rh_write_bool(writer, "pays_in_longer_run", true);
    rh_write_list(writer, "sites", RH_MULTILINE);
    for (int i = 0; i < count; i++) {
        rh_label_describe(run, labels[i], &text);
        write_text(writer, NULL, &text);
    }
    rh_write_list_end(writer);
    if (item->place.work_label != RH_NONE) {
        describe_work(run, item->place.work_label, item->place.next_label, &text);
        write_text(writer, "work", &text);
    }
    if (item->change->has_part && index < advice->worthwhile_count) {
        rh_write_measured(writer, "independent_to_pay", item->least_part);
        rh_write_measured(writer, "independent_for_most", item->ample_part);
    }
    rh_write_strings(writer, "assumes", item->change->assumes, 1 + !!item->change->assumes[1],
                     RH_MULTILINE);
    if (has_timelines) write_step(item->before, writer, "before");
    if (has_timelines) write_step(item->after, writer, "after");
    rh_write_object_end(writer);
}

static void write_what_ifs(const rh_advice *advice, rh_writer *writer) {
    rh_write_list(writer, "what_if", RH_MULTILINE);
    for (const rh_what_if *w = advice->what_ifs; w < advice->what_ifs + advice->what_if_count;
         w++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "change", w->action);
        rh_write_string(writer, "kind", w->name);
        write_gain(advice, w->gain, writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_list(writer, "scaling", RH_MULTILINE);
    for (int i = 0; i < advice->scaling_count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "ranks", advice->scaling[i].ranks);
        rh_write_measured(writer, "step_us", advice->scaling[i].step_us);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_number(writer, "scaling_ends_at",
                    advice->scaling_ends_at ? (double)advice->scaling_ends_at : NAN);
}

void rh_advice_write(const rh_advice *advice, bool has_timelines, rh_writer *writer) {
    const rh_run *run = advice->scenario.run;
    rh_write_string(writer, "machine", advice->scenario.machine->name);
    rh_write_number(writer, "ranks", rh_scenario_ranks(&advice->scenario));
    rh_write_number(writer, "traced_ranks", run->trace->world_size);
    rh_write_number(writer, "steps", run->repeats || run->is_marked ? run->step_count : 0);
    rh_write_measured(writer, "measured_run_us", run->end_us - run->start_us);
    rh_prediction_write(advice->prediction.time, writer, "predicted_run");
    if (advice->step_us > 0) rh_write_measured(writer, "predicted_step_us", advice->step_us);
    rh_write_measured(writer, "work_us", work_us(advice));
    rh_write_number(writer, "messages", round(advice->prediction.messages));
    rh_write_number(writer, "bytes", round(advice->prediction.bytes));
    place_time places[MOST_PLACES];
    rh_write_list(writer, "time_goes_to", RH_MULTILINE);
    for (int i = 0, count = list_places(advice, places); i < count; i++) {
        rh_text text = {0};
        describe_place(run, places[i], &text);
        rh_write_object(writer, NULL, RH_INLINE);
        write_text(writer, "place", &text);
        rh_write_measured(writer, "time_us", places[i].us);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_list(writer, "advice", RH_MULTILINE);
    for (int i = 0; i < advice->worthwhile_count; i++) write_item(advice, i, has_timelines, writer);
    rh_write_list_end(writer);
    rh_write_list(writer, "not_worth_it", RH_MULTILINE);
    for (int i = advice->worthwhile_count; i < advice->item_count; i++)
        write_item(advice, i, false, writer);
    rh_write_list_end(writer);
    rh_write_number(writer, "untried", advice->untried_count);
    write_what_ifs(advice, writer);
    rh_write_strings(writer, "warnings", advice->warnings.sentences, advice->warnings.count,
                     advice->warnings.count ? RH_MULTILINE : RH_INLINE);
    rh_assumptions_write(&advice->assumptions, writer);
}

static void print_prediction(const rh_advice *advice, rh_text *text) {
    const rh_run *run = advice->scenario.run;
    rh_prediction time = advice->prediction.time;
    int ranks = rh_scenario_ranks(&advice->scenario);
    rh_text_format(text, "Traced: %s on %d rank%s", duration(run->end_us - run->start_us).text,
                   run->trace->world_size, run->trace->world_size == 1 ? "" : "s");
    if (run->repeats)
        rh_text_format(text, ", with %d steps of %s", run->kinds->count,
                       duration(run->kinds->median_us).text);
    rh_text_format(text, "\nPredicted: %s (%s to %s) on %d rank%s of %s\n\n",
                   duration(time.us).text, duration(time.low_us).text, duration(time.high_us).text,
                   ranks, ranks == 1 ? "" : "s", advice->scenario.machine->name);
    rh_text_format(text, "The host works for %.0f%% of that. Most goes to:\n",
                   100 * work_us(advice) / fmax(time.us, 1e-9));
    place_time places[MOST_PLACES];
    for (int i = 0, count = list_places(advice, places); i < count; i++) {
        rh_text_format(text, "  %3.0f%%  ", 100 * places[i].us / time.us);
        describe_place(run, places[i], text);
        rh_text_format(text, "\n");
    }
}

static void print_item(const rh_advice *advice, int index, rh_text *text) {
    const rh_advice_item *item = &advice->items[index];
    const rh_run *run = advice->scenario.run;
    const char *action = item->change->action;
    int labels[MOST_SITES], count = list_sites(run, item, labels);
    rh_text_format(text, "\n%d. %c%s: %.2f times as fast (%.2f to %.2f)\n", index + 1,
                   *action - 'a' + 'A', action + 1, item->gain.times, item->gain.low,
                   item->gain.high);
    for (int i = 0; i < count; i++) {
        rh_text_format(text, "     ");
        rh_label_describe(run, labels[i], text);
        rh_text_format(text, "\n");
    }
    if (item->change->has_part) {
        rh_text_format(text, "   That is the gain if all of ");
        describe_work(run, item->place.work_label, item->place.next_label, text);
        rh_text_format(text,
                       " is independent.\n   With only %.0f%% independent it would still pay, and "
                       "%.0f%% gives nine "
                       "tenths of the saving.\n",
                       ceil(100 * item->least_part), ceil(100 * item->ample_part));
    }
    for (int i = 0; i < RH_COUNT(item->change->assumes) && item->change->assumes[i]; i++)
        rh_text_format(text, "   It assumes that %s.\n", item->change->assumes[i]);
}

static void print_percent(double gain, rh_text *text) {
    double percent = round(1e3 * (gain - 1)) / 10;
    rh_text_format(text, "  %+5.1f%%  ", percent == 0 ? 0 : percent);
}

static void print_step_gains(const rh_advice *advice, rh_text *text) {
    const rh_run *run = advice->scenario.run;
    if (!any_pays_later(advice)) return;
    rh_text_format(
        text,
        "\nThe main step is only %.0f%% of this run. In a run that is mostly such steps, "
        "these would pay:\n",
        ceil(100 * main_steps_part(advice)));
    for (int i = advice->worthwhile_count; i < advice->item_count; i++) {
        const rh_advice_item *item = &advice->items[i];
        int labels[MOST_SITES], count = list_sites(run, item, labels);
        if (!pays_later(advice, i)) continue;
        print_percent(item->step_gain, text);
        rh_text_format(text, "%s (%s)\n", item->change->action,
                       count ? rh_label_place(run, labels[0]).text : "");
        for (int a = 0; a < RH_COUNT(item->change->assumes) && item->change->assumes[a]; a++)
            rh_text_format(text, "             if %s\n", item->change->assumes[a]);
    }
}

static void print_rest(const rh_advice *advice, rh_text *text) {
    const rh_run *run = advice->scenario.run;
    int unworthy = advice->item_count - advice->worthwhile_count;
    print_step_gains(advice, text);
    if (unworthy)
        rh_text_format(text, "\nNot worth making%s:\n",
                       any_pays_later(advice) ? " for this run" : "");
    for (int i = 0; i < unworthy && i < MOST_UNWORTHY; i++) {
        const rh_advice_item *item = &advice->items[advice->worthwhile_count + i];
        int labels[MOST_SITES], count = list_sites(run, item, labels);
        print_percent(item->gain.times, text);
        rh_text_format(text, "%s (%s)\n", item->change->action,
                       count ? rh_label_place(run, labels[0]).text : "");
    }
    if (unworthy > MOST_UNWORTHY) rh_text_format(text, "  and %d more\n", unworthy - MOST_UNWORTHY);
    if (advice->untried_count)
        rh_text_format(text, "\n%d more %s not tried.\n", advice->untried_count,
                       advice->untried_count == 1 ? "change, with less at stake, was"
                                                  : "changes, with less at stake, were");
    if (advice->what_if_count) rh_text_format(text, "\nWith the program as it is:\n");
    for (const rh_what_if *w = advice->what_ifs; w < advice->what_ifs + advice->what_if_count;
         w++) {
        /* A quicker network can lose a little, where it changes which message goes first. */
        print_percent(w->gain.times > 1 / RH_LEAST_GAIN ? fmax(1, w->gain.times) : w->gain.times,
                      text);
        rh_text_format(text, "%s\n", w->action);
    }
    if (advice->scaling_ends_at)
        rh_text_format(text,
                       "\nWith the same work in all, evenly divided, scaling ends at %d ranks: "
                       "twice as many gain "
                       "less than a quarter.\n",
                       advice->scaling_ends_at);
    else if (advice->scaling_count)
        rh_text_format(text,
                       "\nWith the same work in all, evenly divided, it still scales at %d ranks, "
                       "the most that "
                       "were simulated.\n",
                       advice->scaling[advice->scaling_count - 1].ranks);
}

void rh_advice_print(const rh_advice *advice, rh_text *text) {
    print_prediction(advice, text);
    if (advice->worthwhile_count)
        rh_text_format(
            text, "\nWorth making, each by itself; the gains are simulated, and do not add up:\n");
    else if (any_pays_later(advice))
        rh_text_format(text,
                       "\nNo change gains %.0f%% of this run, but some would in a longer one.\n",
                       100 * (RH_LEAST_GAIN - 1));
    else if (advice->warnings.count)
        rh_text_format(
            text, "\nNo change that was tried gains %.0f%% of this run, but see the warnings.\n",
            100 * (RH_LEAST_GAIN - 1));
    else
        rh_text_format(
            text, "\nNothing is worth doing: no change that was tried gains %.0f%% of this run.\n",
            100 * (RH_LEAST_GAIN - 1));
    for (int i = 0; i < advice->worthwhile_count; i++) print_item(advice, i, text);
    print_rest(advice, text);
    if (advice->assumptions.count) rh_text_format(text, "\n");
    rh_assumptions_print(&advice->assumptions, text);
}
