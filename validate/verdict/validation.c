/* Holds a validation, and comes to its verdict. */
#include "validate/verdict/validation.h"

#include <stdio.h>

static const double DEFAULT_SECONDS = 5;

bool rh_validation_init(rh_validation *validation, int candidate_count, int round_count,
                        rh_error *error) {
    if (candidate_count > RH_MAX_CANDIDATES)
        return RH_REFUSE(error, "%d candidates are more than the limit of %d", candidate_count,
                         RH_MAX_CANDIDATES);
    rh_arena *arena = &validation->arena;
    validation->schedules = RH_NEW(arena, rh_schedule *, candidate_count);
    validation->faults = RH_NEW(arena, const char *, candidate_count);
    validation->checks = RH_NEW(arena, rh_figures, candidate_count);
    validation->predictions = RH_NEW(arena, rh_prediction, candidate_count);
    validation->timer = rh_timer_named(NULL);
    validation->limits = (rh_launch_limits){round_count, round_count, .is_last = true};
    return rh_rounds_init(&validation->rounds, candidate_count, round_count, arena) ||
           rh_out_of_memory(error);
}

void rh_validation_free(rh_validation *validation) { rh_arena_free(&validation->arena); }

void rh_validation_next_launch(rh_validation *validation, rh_timing_options options) {
    int most = options.rounds ? options.rounds : validation->rounds.room / options.launches;
    bool is_strict = options.seconds > 0;
    int least = is_strict || most < RH_DEFAULT_ROUNDS ? RH_LEAST_ROUNDS : RH_DEFAULT_ROUNDS;
    validation->limits = (rh_launch_limits){
        .least_rounds = options.rounds ? options.rounds : least,
        .most_rounds = most,
        .seconds = (is_strict ? options.seconds : DEFAULT_SECONDS) / options.launches,
        .is_strict = is_strict,
        .is_last = validation->rounds.launch_count == options.launches - 1};
}

rh_verdict rh_validation_judge(const rh_validation *validation) {
    const rh_rounds *rounds = &validation->rounds;
    if (!validation->meaningless || validation->is_unfinished) return rh_rounds_judge(rounds);
    int best = RH_NONE;
    for (int i = 0; i < rounds->candidate_count; i++)
        if (rounds->correct[i] &&
            (best == RH_NONE || validation->predictions[i].us < validation->predictions[best].us))
            best = i;
    return (rh_verdict){best, false, {1, 1, 1}};
}

rh_comparison rh_validation_compare(const rh_validation *validation, int candidate) {
    const rh_rounds *rounds = &validation->rounds;
    return (rh_comparison){validation->predictions[candidate].us,
                           rh_rounds_estimate(rounds, rh_rounds_of(rounds, candidate))};
}

rh_accuracy rh_validation_accuracy(const rh_validation *validation) {
    rh_comparison comparisons[RH_MAX_CANDIDATES];
    int count = 0;
    for (int i = 0; i < validation->rounds.candidate_count && !validation->meaningless; i++)
        if (validation->rounds.correct[i])
            comparisons[count++] = rh_validation_compare(validation, i);
    return rh_accuracy_of(comparisons, count);
}

int rh_validation_first_wrong(const rh_validation *validation) {
    for (int i = 0; i < validation->rounds.candidate_count; i++)
        if (!validation->rounds.correct[i]) return i;
    return RH_NONE;
}

bool rh_validation_is_clean(const rh_validation *validation, rh_error *error) {
    const char *diagnosis = validation->diagnosis;
    int wrong = rh_validation_first_wrong(validation);
    if (wrong != RH_NONE)
        return RH_FAIL(error, "candidate %d gave a wrong result: %s%s%s", wrong,
                       validation->faults[wrong], diagnosis ? "\n  " : "",
                       diagnosis ? diagnosis : "");
    return !diagnosis ||
           RH_FAIL(error,
                   "the candidates are right, but another legal schedule gave a wrong result\n  %s",
                   diagnosis);
}

const char *rh_validation_fault(const rh_validation *validation) {
    int wrong = rh_validation_first_wrong(validation);
    return validation->diagnosis || wrong == RH_NONE ? validation->diagnosis
                                                     : validation->faults[wrong];
}

typedef struct {
    char text[32];
} name;

static name name_of(const rh_validation *validation, int candidate) {
    name n = {"the baseline"};
    if (!validation->has_baseline || candidate != validation->rounds.reference)
        snprintf(n.text, sizeof n.text, "candidate %d", candidate);
    return n;
}

void rh_validation_summarise(const rh_validation *validation, rh_text *text) {
    rh_verdict verdict = rh_validation_judge(validation);
    name winner = name_of(validation, verdict.winner);
    name leader = name_of(validation, validation->rounds.leader);
    name rival = name_of(validation, validation->rounds.rival);
    const char *right =
        validation->has_bodies ? "gives the right result" : "passes its messages rightly";
    if (validation->is_unfinished)
        rh_text_format(text, "the timing was cut short, so there is no winner");
    else if (verdict.winner == RH_NONE)
        rh_text_format(text, "no candidate gave the right result");
    else if (validation->meaningless)
        rh_text_format(
            text, "times on the emulated device are meaningless; %s %s and has the best prediction",
            winner.text, right);
    else if (validation->rounds.rival == RH_NONE)
        rh_text_format(text, "%s %s; there is no other to compare it with", winner.text, right);
    else if (verdict.significant)
        rh_text_format(
            text, "%s wins: %.2f times as fast as %s in fresh rounds (99%% interval %.2f to %.2f)",
            leader.text, verdict.gain.median, rival.text, verdict.gain.low, verdict.gain.high);
    else
        rh_text_format(text,
                       "no significant difference between %s and %s in fresh rounds (99%% interval "
                       "%.2f to %.2f); keep %s",
                       leader.text, rival.text, verdict.gain.low, verdict.gain.high, winner.text);
}
