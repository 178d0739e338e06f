/* Prints what a validation has shown. */
#include "emit/emit.h"
#include "programs/rehearse/stages/stages.h"

#include <math.h>
#include <stdio.h>

static const char *standing(const rh_validation *validation, rh_verdict verdict, int candidate) {
    const rh_rounds *rounds = &validation->rounds;
    if (!rounds->correct[candidate]) return "WRONG RESULT";
    if (candidate == verdict.winner && (verdict.significant || validation->meaningless))
        return "winner";
    if (candidate == verdict.winner) return "keep";
    if (validation->meaningless) return validation->has_bodies ? "right result" : "right messages";
    if (candidate == rounds->rival && candidate == rounds->reference)
        return verdict.significant ? "slower" : "tied";
    rh_estimate behind = rh_rounds_gain(rounds, rh_rounds_of(rounds, candidate),
                                        rh_rounds_of(rounds, verdict.winner));
    return rh_gain_is_significant(behind) ? "slower" : "tied";
}

/* Only the winner's gain is confirmed in fresh rounds, so only that is quoted. */
static void print_row(const rh_validation *validation, rh_verdict verdict, int candidate,
                      rh_text *text) {
    const rh_rounds *rounds = &validation->rounds;
    rh_estimate time = rh_rounds_estimate(rounds, rh_rounds_of(rounds, candidate));
    char interval[64];
    char gain[32] = "-";
    snprintf(interval, sizeof interval, "%.1f-%.1f", time.low, time.high);
    if (verdict.significant && candidate == verdict.winner)
        snprintf(gain, sizeof gain, "%.2fx", verdict.gain.median);
    bool is_baseline = validation->has_baseline && candidate == rounds->reference;
    rh_text_format(text, "%3d %-9s %10.1f %10.1f %19s %6s  %s\n", candidate,
                   is_baseline ? "baseline" : "", validation->predictions[candidate].us,
                   time.median, interval, gain, standing(validation, verdict, candidate));
}

static void print_outliers(const rh_rounds *rounds, rh_text *text) {
    int outliers = 0;
    for (int i = 0; i < rounds->candidate_count; i++)
        outliers += rh_rounds_outliers(rounds, rh_rounds_of(rounds, i));
    rh_text_format(text, "Outliers: %d of %d samples, from %d launch%s.\n", outliers,
                   rounds->candidate_count * rounds->round_count, rounds->launch_count,
                   rounds->launch_count == 1 ? "" : "es");
}

static void print_intervals(const rh_validation *validation, int winner, rh_text *text) {
    if (validation->meaningless || winner == RH_NONE) return;
    int count = validation->rounds.candidate_count, held = 0;
    for (int i = 0; i < count; i++) {
        double us = rh_validation_compare(validation, i).measured_us.median;
        held += validation->predictions[i].low_us <= us && us <= validation->predictions[i].high_us;
    }
    rh_prediction predicted = validation->predictions[winner];
    rh_text_format(
        text,
        "Predicted intervals: %.1f-%.1f for candidate %d; they held %d of %d measured times.\n",
        predicted.low_us, predicted.high_us, winner, held, count);
}

static void print_accuracy(rh_accuracy accuracy, rh_text *text) {
    if (isnan(accuracy.regret)) return;
    rh_text_format(text, "Accuracy: median error %.1f%%, 90th percentile %.1f%%, regret %.1f%%; ",
                   100 * accuracy.median_error, 100 * accuracy.p90_error, 100 * accuracy.regret);
    if (isnan(accuracy.pairs_ordered))
        rh_text_format(text, "too few distinct pairs (%d) to judge the order.\n", accuracy.pairs);
    else
        rh_text_format(text, "%.1f%% of %d distinct pairs in order.\n",
                       100 * accuracy.pairs_ordered, accuracy.pairs);
}

static void print_mispredicted(const rh_mispredicted *found, const rh_graph *graph, rh_text *text) {
    if (found->count)
        rh_text_format(
            text, "Mispredicted in a step of candidate %d, on rank %d (us):\n  %10s %10s  op\n",
            found->candidate, found->rank, "predicted", "measured");
    for (const rh_op_times *times = found->ops; times < found->ops + found->count; times++)
        rh_text_format(text, "  %10.1f %10.1f  %s\n", times->predicted_us, times->measured_us,
                       graph->ops[times->op].name);
}

static void print_checked(const rh_validation *validation, const rh_graph *graph, rh_text *text) {
    if (validation->has_bodies)
        rh_text_format(text, "Checked: the program's results.\n");
    else
        rh_text_format(
            text,
            "Checked: only the messages, not the program's results: the graph has no bodies.\n%s\n",
            graph->findings.checked
                ? "The program found no dependence missing when it was measured."
                : "It has no record of a check for forgotten dependences.");
}

void rh_print_verdict(const rh_validation *validation, const rh_graph *graph, rh_text *text) {
    rh_verdict verdict = rh_validation_judge(validation);
    rh_text_format(text, "Microseconds %s, over %d rounds of %d step%s%s:\n",
                   validation->timer->sees_operation_only ? "of communication a step" : "a step",
                   validation->rounds.round_count, validation->steps,
                   validation->steps == 1 ? "" : "s",
                   validation->meaningless ? " (emulated device: meaningless)" : "");
    rh_text_format(text, "%-13s %10s %10s %19s %6s  %s\n", "  candidate", "predicted", "measured",
                   "95% interval", "gain", "verdict");
    for (int i = 0; i < validation->rounds.candidate_count; i++)
        print_row(validation, verdict, i, text);
    print_outliers(&validation->rounds, text);
    print_accuracy(rh_validation_accuracy(validation), text);
    print_intervals(validation, verdict.winner, text);
    const rh_mispredicted *found = &validation->mispredicted;
    if (found->count)
        print_mispredicted(found, rh_graph_of(validation->schedules[found->candidate], graph),
                           text);
    print_checked(validation, graph, text);
    rh_text_format(text, "Verdict: ");
    rh_validation_summarise(validation, text);
    rh_text_format(text, ".\n");
    if (verdict.winner != RH_NONE)
        rh_summarise_schedule(validation->schedules[verdict.winner], graph, text);
}
