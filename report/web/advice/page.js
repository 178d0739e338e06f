/* The advice on an unchanged program: its predicted run, and the changes that were priced. */
import { legendOf } from "#page/timeline/colours.js";
import { withControls } from "#page/timeline/input.js";
import { TimelineView } from "#page/timeline/view.js";
import { bandOf } from "#page/advice/steps.js";
import { html, meter, note, table } from "#page/ui/dom.js";
import { capitalised, change, count, counted, percent, time } from "#page/ui/format.js";
import { showFrame } from "#page/ui/frame.js";

/** @param {number} gain */
const times = (gain) => `${gain.toFixed(2)}×`;

/** @param {string[]} items */
const listOf = (items) => html("ul", {}, ...items.map((item) => html("li", {}, item)));

/** @param {string} text It may begin with a key of the machine's file, which keeps its case. */
const asSentence = (text) => (/^\w+:/.test(text) ? text : capitalised(text)).replace(/\.?$/, ".");

/** @param {AdviceItem} item */
function timelinesOf({ before, after }) {
  if (!before || !after) return [];
  const bands = [bandOf("Before", before), bandOf("After", after)];
  const view = new TimelineView(bands, [], Math.max(before.end_us, after.end_us), 720);
  return [
    note("One simulated step from a common start, on the rank that finishes last."),
    ...withControls(view, legendOf(bands)),
  ];
}

/** @type {(item: AdviceItem, index: number) => Section} */
function itemSection(item, index) {
  const [low, high] = item.gain_interval;
  const { independent_to_pay: least, independent_for_most: ample } = item;
  const part =
    least !== undefined &&
    ample !== undefined &&
    `That is the gain if all of ${item.work} is independent. With only ${percent(least)} independent it would still pay, and ${percent(ample)} gives nine tenths of the saving.`;
  return {
    id: `change-${index + 1}`,
    title: `Change ${index + 1}`,
    about: `${capitalised(item.change)}: ${times(item.gain)} as fast (${times(low)} to ${times(high)}), which saves ${time(item.saved_us)}.`,
    content: [
      item.sites.length > 0 && html("h3", {}, "Where in the program"),
      listOf(item.sites),
      part && html("p", {}, part),
      ...item.assumes.map((text) => note(`It assumes that ${text}.`)),
      ...timelinesOf(item),
    ],
  };
}

/** @param {Advice} advice */
function timeSection({ time_goes_to, predicted_run_us }) {
  return {
    id: "time",
    title: "Where the time goes",
    about:
      "In the predicted run, on the host that finishes last. A call's time includes its waiting.",
    content: [
      table(
        time_goes_to,
        { Place: (row) => row.place },
        {
          Time: (row) => time(row.time_us),
          "Of the run": (row) => percent(row.time_us / predicted_run_us),
          "": (row) => meter(row.time_us / predicted_run_us),
        },
      ),
    ],
  };
}

/** @param {Advice} advice */
function unworthySection({ not_worth_it }) {
  if (!not_worth_it.length) return undefined;
  return {
    id: "not-worth-it",
    title: "Not worth making",
    about: "Each of these was simulated too, and gains less than 2% of this run.",
    content: [
      table(
        not_worth_it,
        { Change: (item) => capitalised(item.change), At: (item) => item.sites[0] },
        {
          "The run": (item) => change(item.gain - 1),
          "The main step": (item) => (item.step_gain ? change(item.step_gain - 1) : ""),
        },
      ),
    ],
  };
}

/** @param {Advice} advice */
function machineSection({ what_if, scaling, scaling_ends_at }) {
  if (!what_if.length && !scaling.length) return undefined;
  const end = scaling_ends_at
    ? `scaling ends at ${counted(scaling_ends_at, "rank")}: twice as many gain less than a quarter`
    : "the step still scales at the most ranks that were simulated";
  return {
    id: "machine",
    title: "Other machines",
    about: "What the program would gain as it is.",
    content: [
      what_if.length > 0 &&
        table(
          what_if,
          { With: (item) => capitalised(item.change) },
          { Speed: (item) => change(item.gain - 1) },
        ),
      scaling.length > 0 && html("p", {}, `With the same work in all, evenly divided, ${end}.`),
      scaling.length > 0 &&
        table(
          scaling,
          {},
          {
            Ranks: (point) => count(point.ranks),
            "A step": (point) => time(point.step_us),
            Speed: (point) => times(scaling[0].step_us / point.step_us),
          },
        ),
    ],
  };
}

/** @param {Advice} advice */
function verdictWithoutChanges({ not_worth_it, warnings }) {
  if (not_worth_it.some((item) => item.pays_in_longer_run))
    return "No change pays in this run, but some would in a longer one";
  return warnings.length ? "No change was found, but see the warnings" : "Nothing is worth doing";
}

/** @param {Advice} advice */
export function showAdvice(advice) {
  const [first] = advice.advice;
  const [low, high] = advice.predicted_run_interval_us;
  const headline = {
    subject: `Advice for ${counted(advice.ranks, "rank")} of ${advice.machine}`,
    title: first
      ? `${capitalised(first.change)}, for ${times(first.gain)} the speed`
      : verdictWithoutChanges(advice),
    detail: first
      ? "The gains are simulated, each by itself, and do not add up. A trace shows no data dependences, so check what each change assumes."
      : "No change that was tried gains 2%.",
    notices: [
      ...advice.warnings,
      ...(advice.untried
        ? [`${counted(advice.untried, "change")} with less at stake went untried`]
        : []),
    ],
    figures: [
      {
        name: "Traced run",
        value: time(advice.measured_run_us),
        detail: `on ${counted(advice.traced_ranks, "rank")}`,
      },
      {
        name: "Predicted run",
        value: time(advice.predicted_run_us),
        detail: `${time(low)} to ${time(high)}`,
      },
      {
        name: "Working",
        value: percent(advice.work_us / advice.predicted_run_us || 0),
        detail: "of the host's time",
      },
    ],
  };
  showFrame(headline, undefined, [
    ...advice.advice.map(itemSection),
    timeSection(advice),
    unworthySection(advice),
    machineSection(advice),
    advice.assumptions?.length
      ? {
          id: "assumptions",
          title: "Assumptions",
          about: "What the prediction takes for granted.",
          content: [listOf(advice.assumptions.map(asSentence))],
        }
      : undefined,
  ]);
}
