/* The verdict on a tuning run, which never claims more than was measured. */
import { html } from "#page/ui/dom.js";
import {
  capitalised,
  count,
  counted,
  figure,
  joined,
  median,
  percent,
  period,
  time,
} from "#page/ui/format.js";

const LARGE_ERROR = 0.25;

/** @param {number} ratio */
const times = (ratio) => `${ratio.toFixed(2)}×`;

/**
 * What to call the schedule in winner.json.
 * @param {Tuning} tuning
 */
export const winnerName = ({ validation }) =>
  !validation ? "Best found" : validation.significant ? "Winner" : "Kept";

/** @param {Tuning} tuning */
const checksResults = ({ graph, validation }) =>
  validation?.checked ? validation.checked === "results" : graph.has_bodies;

/** @type {(validation: Validation, hasCheckedResults: boolean) => string} */
function measuredTitle(validation, hasCheckedResults) {
  const { candidates, diagnosis, times_meaningless, significant, gain, winner, baseline } =
    validation;
  const wrong = candidates.filter((candidate) => !candidate.correct).length;
  if (wrong)
    return `${count(wrong)} of ${counted(candidates.length, "schedule")} gave a wrong result`;
  if (diagnosis) return "A dependence is missing from the graph";
  if (times_meaningless)
    return `Every schedule ${hasCheckedResults ? "gave the right result" : "delivered its messages"}; none was timed`;
  if (candidates.length === 1) return `A step takes ${time(candidates[0].measured_us)}`;
  if (!significant || !gain)
    return `No schedule measurably beats the ${baseline === undefined ? "others" : "baseline"}`;
  if (winner === baseline) return "The baseline is the fastest schedule";
  return `The winner runs ${times(gain)} as fast as the ${baseline === undefined ? "runner-up" : "baseline"}`;
}

/** @param {Search | undefined} search */
function predictedTitle(search) {
  if (!search) return "No search has finished yet";
  const gain = search.baseline.predicted_us / search.best.predicted_us;
  if (gain >= 1.005)
    return `The best schedule is predicted to run ${times(gain)} as fast as the baseline`;
  return search.needed_seconds && !search.optimal
    ? "Too little was searched to tell whether a schedule beats the baseline"
    : "No schedule is predicted to beat the baseline";
}

/** @type {(prediction: Prediction) => string} */
export const predictedRange = ({ predicted_interval_us }) =>
  predicted_interval_us ? period(...predicted_interval_us) : "";

/** @type {(name: string, prediction: Prediction) => Figure} */
const predictedFigure = (name, prediction) => ({
  name,
  value: time(prediction.predicted_us),
  detail: joined(", ", "predicted", predictedRange(prediction)),
});

/** @type {(name: string, candidate?: Candidate) => Figure | undefined} */
const measuredFigure = (name, candidate) =>
  candidate && {
    name,
    value: time(candidate.measured_us),
    detail: joined(
      ", ",
      `measured; ${time(candidate.predicted_us)} predicted`,
      predictedRange(candidate),
    ),
  };

/** @type {(interval: [number, number]) => string} With as many digits as tell its ends apart. */
function ratios([low, high]) {
  const places = [2, 3, 4].find((some) => low.toFixed(some) !== high.toFixed(some));
  return places ? `${low.toFixed(places)}×–${high.toFixed(places)}×` : times(low);
}

/**
 * The gain comes from fresh rounds of the winner and its rival alone, and so do the times beside it.
 * It is the median of the rounds' ratios, which need not be the ratio of the medians.
 * @type {(validation: Validation) => Figure[] | undefined}
 */
function gainFigures({ candidates, baseline, gain, gain_interval, fresh_rounds }) {
  if (!gain || !gain_interval) return undefined;
  const { leader = -1, rival = -1, leader_us, rival_us } = fresh_rounds ?? {};
  const interval = `99% interval ${ratios(gain_interval)}`;
  if (!leader_us?.length || !rival_us?.length || !candidates[leader] || !candidates[rival])
    return [{ name: "Gain", value: times(gain), detail: interval }];
  const [slow, fast] = [rival_us, leader_us].map(median);
  /** @type {(role: string, index: number, us: number) => Figure} */
  const fresh = (role, index, us) => ({
    name: index === baseline ? "Baseline" : role,
    value: time(us),
    detail: `measured in ${counted(leader_us.length, "fresh round")}; ${time(candidates[index].predicted_us)} predicted`,
  });
  const other = times(slow / fast) !== times(gain) && `the two medians give ${times(slow / fast)}`;
  return [
    fresh("Runner-up", rival, slow),
    fresh("Winner", leader, fast),
    { name: "Gain, round by round", value: times(gain), detail: joined("; ", interval, other) },
  ];
}

/** @type {(tuning: Tuning) => Headline["figures"]} */
function timeFigures(tuning) {
  const { search, validation } = tuning;
  if (validation && !validation.times_meaningless) {
    const { candidates, baseline, winner } = validation;
    return (
      gainFigures(validation) ?? [
        measuredFigure("Baseline", candidates[baseline ?? -1]),
        winner !== baseline && measuredFigure(winnerName(tuning), candidates[winner ?? -1]),
      ]
    );
  }
  return [
    search && predictedFigure("Baseline", search.baseline),
    search && predictedFigure("Best found", search.best),
  ];
}

/** @type {(search: Search) => number} */
const leftToGain = ({ best, lower_bound_us }) =>
  Math.max(0, 1 - lower_bound_us / (best.noiseless_us ?? best.predicted_us) || 0);

/**
 * What the search has proven, and within which limits.
 * @type {(tuning: Tuning, search: Search) => string}
 */
function claimOf({ graph, validation }, search) {
  const { optimal, steps, streams } = search;
  const usesStreams = graph.ops.some((op) => op.is_on_stream && !op.is_unstaged);
  return joined(
    " ",
    validation && "in simulation,",
    optimal ? "no schedule is faster" : `at most ${percent(leftToGain(search))} is left to gain`,
    steps > 1 ? `for ${count(steps)} steps in a row` : "for one step",
    usesStreams && (streams > 1 ? `on up to ${streams} streams` : "on one stream"),
  );
}

/** @type {(search: Search) => Figure[]} */
function searchFigures(search) {
  const { lower_bound_us, evaluated, exhaustive, seconds, reduced } = search;
  const below = `${percent(leftToGain(search))} below the best prediction, ${time(search.best.noiseless_us ?? search.best.predicted_us)}`;
  const effort = joined(
    ", ",
    exhaustive && "exhaustive",
    `in ${figure(seconds, 2)} s`,
    reduced && reduced.simulated > 0 && `after ${count(reduced.simulated)} on reduced problems`,
  );
  return [
    { name: "Predicted lower bound", value: time(lower_bound_us), detail: below },
    { name: "Schedules simulated", value: count(evaluated), detail: effort },
  ];
}

/** @param {string[]} sentences */
function showAssumptions(sentences) {
  const summary = html("summary", {}, "The predictions rest on these assumptions");
  const list = html("ul", { class: "muted" }, ...sentences.map((text) => html("li", {}, text)));
  return html("details", { id: "assumptions", class: "assumptions", open: true }, summary, list);
}

/** @type {(tuning: Tuning) => Headline} */
export function headlineOf(tuning) {
  const { graph, machine, search, validation } = tuning;
  const error = validation?.accuracy?.median_error ?? 0;
  const notices = [
    (graph.device === "emulated" || validation?.times_meaningless) &&
      "The device was emulated: its times, and predictions from them, are meaningless.",
    error > LARGE_ERROR &&
      !validation?.times_meaningless &&
      `Predictions were typically ${percent(error)} off, so the search may have missed faster schedules. Was the machine busy?`,
    search?.needed_seconds !== undefined &&
      `The search had too little time: it needs --seconds ${search.needed_seconds} or more.`,
    search?.unconfirmed &&
      "The search's times are the lean engine's: SimGrid had no time to confirm them.",
    validation?.diagnosis && capitalised(validation.diagnosis),
    tuning.is_faulty &&
      "The search and its rules rest on a description that was shown wrong, so they are left out. Mend it, and search again.",
    validation &&
      !checksResults(tuning) &&
      "Only the messages were checked, not the program's results: this graph has no bodies.",
  ];
  const sentences = [
    validation && `${capitalised(validation.verdict)}.`,
    validation && checksResults(tuning) && "The program's results were checked.",
    search && `${capitalised(claimOf(tuning, search))}.`,
    !validation &&
      "All times here are simulated. “rehearse validate” checks and times the best schedules for real.",
  ];
  return {
    subject: `${graph.name} on ${counted(graph.ranks, "rank")} of ${machine.name}`,
    title: validation ? measuredTitle(validation, checksResults(tuning)) : predictedTitle(search),
    detail: joined(" ", ...sentences),
    notices: notices.filter((notice) => typeof notice === "string"),
    figures: [...timeFigures(tuning), ...(search ? searchFigures(search) : [])],
    footnote: tuning.assumptions.length > 0 && showAssumptions(tuning.assumptions),
  };
}
