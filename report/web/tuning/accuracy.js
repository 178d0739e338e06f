/* The candidates that ran for real: predicted against measured, with their intervals. */
import { showPlot } from "#page/charts/plot.js";
import { extentOf, timeAxis } from "#page/charts/scale.js";
import { showOrder } from "#page/tuning/ops.js";
import { predictedRange, winnerName } from "#page/tuning/verdict.js";
import { button, div, html, legend, svg, swatch, table } from "#page/ui/dom.js";
import { change, count, joined, percent, period, time } from "#page/ui/format.js";

/** @typedef {Candidate & { index: number, role: string, colour: string }} Entry */

/** @type {(tuning: Tuning, validation: Validation) => Entry[]} */
function entriesOf(tuning, { candidates, winner, baseline }) {
  return candidates.map((candidate, index) => {
    const entry = { ...candidate, index };
    if (!candidate.correct) return { ...entry, role: "Wrong result", colour: "series-4" };
    if (index === baseline) return { ...entry, role: "Baseline", colour: "series-2" };
    if (index === winner) return { ...entry, role: winnerName(tuning), colour: "series-0" };
    return { ...entry, role: "Other", colour: "neutral" };
  });
}

/** @param {Entry} entry */
const errorOf = ({ predicted_us, measured_us }) => change(predicted_us / measured_us - 1 || 0);

/** @type {(entries: Entry[], pick: (entry: Entry) => void) => HTMLElement} */
function showScatter(entries, pick) {
  const extent = extentOf(entries.flatMap((entry) => [entry.predicted_us, ...entry.interval_us]));
  const others = entries.filter(({ role }) => role === "Other");
  const othersFirst = new Set([...others, ...entries]);
  return showPlot({
    label: "Measured against predicted times",
    height: 360,
    x: timeAxis("Predicted", extent),
    y: timeAxis("Measured", extent),
    draw({ drawing, x, y, left, right, top, bottom }) {
      drawing.add("line", { class: "guide", x1: left, y1: bottom, x2: right, y2: top });
      for (const entry of othersFirst) {
        const [cx, cy] = [x(entry.predicted_us), y(entry.measured_us)];
        const fill = `var(--${entry.colour})`;
        const [low, high] = entry.interval_us.map(y);
        const d = `M${cx - 3},${low}h6m-3,0V${high}m-3,0h6`;
        const interval = svg("path", { d, stroke: fill, "stroke-width": 1.5, fill: "none" });
        const dot = svg("circle", { cx, cy, r: entry.role === "Other" ? 3.5 : 5.5, fill });
        const facts = {
          Predicted: `${time(entry.predicted_us, 4)}, ${errorOf(entry)}`,
          ...(entry.predicted_interval_us && { "Predicted interval": predictedRange(entry) }),
          Measured: time(entry.measured_us, 4),
          "95% interval": period(...entry.interval_us),
        };
        const shape = svg("g", {}, interval, dot);
        drawing.addMark(shape, { title: nameOf(entry), facts }, () => pick(entry));
      }
    },
  });
}

/** @param {Entry} entry */
const nameOf = ({ index, role }) =>
  `Candidate ${index}${role === "Other" ? "" : `: ${role.toLowerCase()}`}`;

/** @type {(entries: Entry[], isTimed: boolean, pick: (entry: Entry) => void) => HTMLElement} */
function showCandidates(entries, isTimed, pick) {
  /** @type {Record<string, (entry: Entry) => string>} */
  const times = {
    Predicted: (entry) => time(entry.predicted_us),
    "Predicted interval": predictedRange,
    Measured: (entry) => time(entry.measured_us),
    "95% interval": (entry) => period(...entry.interval_us),
    Error: errorOf,
  };
  /** @param {Entry} entry */
  function link(entry) {
    const name = `${entry.index} ${entry.role === "Other" ? "" : entry.role}`;
    return button({ class: "plain" }, () => pick(entry), swatch(entry.colour), name);
  }
  return table(entries, { Candidate: link }, isTimed ? times : {});
}

/** @param {Validation} validation */
function describe({ accuracy, mispredicted = [] }) {
  const { median_error, p90_error, pairs, pairs_ordered } = accuracy ?? {};
  const ops = mispredicted.map(
    ({ op, predicted_us, measured_us }) =>
      `${op} (${time(measured_us)}, not ${time(predicted_us)})`,
  );
  return joined(
    " ",
    typeof median_error === "number" &&
      `The median error is ${percent(median_error)}${p90_error ? `, and the 90th percentile ${percent(p90_error)}` : ""}.`,
    typeof pairs_ordered === "number" &&
      `Of ${count(pairs ?? 0)} pairs that measurably differ, ${percent(pairs_ordered)} were predicted in the right order.`,
    ops.length > 0 && `Furthest from their predictions: ${ops.join(", ")}.`,
  );
}

/** @param {Tuning} tuning */
export function accuracySection(tuning) {
  const { validation } = tuning;
  if (!validation?.candidates.length) return undefined;
  const entries = entriesOf(tuning, validation);
  const detail = div("scroll");
  /** @param {Entry} entry */
  const pick = (entry) =>
    detail.replaceChildren(
      html("h3", {}, nameOf(entry)),
      html("p", {}, entry.fault),
      showOrder(tuning, entry.schedule),
    );
  pick(entries.find((entry) => !entry.correct) ?? entries[validation.winner ?? 0]);
  const isTimed = !validation.times_meaningless;
  const roles = new Map(entries.map(({ role, colour }) => [role, { label: role, colour }]));
  const guide = { label: "Measured as predicted", colour: "muted", shape: "stroke" };
  return {
    id: "accuracy",
    title: isTimed ? "Accuracy" : "Candidates",
    about: `Each schedule that ran for real; choose one to see its order. ${isTimed ? describe(validation) : ""}`,
    content: [
      isTimed && legend([...roles.values(), guide]),
      div("columns", isTimed && showScatter(entries, pick), showCandidates(entries, isTimed, pick)),
      detail,
    ],
  };
}
