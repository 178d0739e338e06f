/* The time lost to imbalance, slice by slice. */
import { showPlot } from "#page/charts/plot.js";
import { timeAxis } from "#page/charts/scale.js";
import { html, legend, svg } from "#page/ui/dom.js";
import { percent, period, time } from "#page/ui/format.js";
import { reveal } from "#page/ui/frame.js";

/** @type {(run: Run, slice: Slice) => Tip} */
function tipOf(run, { start_us, end_us, first_iteration, iterations, lost_us, ranks, rank_count }) {
  const loop =
    iterations === 1
      ? `Iteration ${first_iteration}`
      : `Iterations ${first_iteration}–${first_iteration + iterations - 1}`;
  return {
    title: iterations ? loop : run.trace.iterations ? "Outside the loop" : "Slice",
    facts: {
      When: period(start_us, end_us),
      Lost: `${time(lost_us)}, ${percent(lost_us / (end_us - start_us) || 0)} of the slice`,
      "To blame": rank_count > 0 && run.nameRanks(ranks, rank_count),
    },
  };
}

/** @type {(run: Run, area: Area, slice: Slice) => { shape: SVGElement, background: SVGElement }} */
function drawSlice(run, { drawing, x, y, left, right, top, bottom }, slice) {
  const room = x(slice.end_us) - x(slice.start_us);
  const gap = right - left > 6 * run.trace.slices.length ? 1 : 0;
  const across = { x: x(slice.start_us), width: Math.max(0.5, room - gap) };
  const fill = `var(--${slice.rank_count ? "blame" : "neutral"})`;
  const level = y(slice.lost_us);
  const bar = svg("rect", { ...across, y: level, height: bottom - level, fill });
  const reach = svg("rect", { ...across, y: top, height: bottom - top, stroke: "none" });
  const shape = svg("g", { "shape-rendering": "crispEdges" }, reach, bar);
  drawing.addMark(shape, tipOf(run, slice), () => {
    run.select({ ranks: slice.ranks, window: [slice.start_us, slice.end_us], region: undefined });
    reveal("timeline");
  });
  return { shape, background: reach };
}

/** @param {Run} run */
export function slicesSection(run) {
  if (!run.knowsWork) return undefined;
  const { slices, iterations } = run.trace;
  /** @type {ReturnType<typeof drawSlice>[]} */
  let drawn = [];
  /** @type {Area | undefined} */
  let drawnIn;
  function shade() {
    const [start, end] = run.selection.window ?? [0, 0];
    const chosen = drawn.filter((_, at) => slices[at].start_us < end && slices[at].end_us > start);
    for (const { background } of drawn) background.setAttribute("fill", "transparent");
    for (const { background } of chosen) background.setAttribute("fill", "var(--chosen)");
    if (chosen.length) drawnIn?.drawing.goOnFrom(chosen[0].shape);
  }
  run.watch(shade);
  const plot = showPlot({
    label: "Time lost by slice",
    height: 220,
    x: timeAxis("Time", [0, run.end]),
    y: timeAxis("Lost", [0, 1.05 * Math.max(1e-3, ...slices.map((slice) => slice.lost_us))]),
    draw(area) {
      drawnIn = area;
      drawn = slices.map((slice) => drawSlice(run, area, slice));
      shade();
    },
  });
  const cut = iterations
    ? "The run is cut at its own iterations."
    : "No loop was found, so the slices are equally long.";
  const meanings = [
    { label: "Some ranks are to blame", colour: "blame" },
    { label: "None in particular", colour: "neutral" },
  ];
  return {
    id: "slices",
    title: "Imbalance",
    about: `${cut} What a slice loses is the work of its busiest rank less the mean. Click one to go there.`,
    content: slices.some((slice) => slice.lost_us >= 1e-3)
      ? [legend(meanings), plot]
      : [html("p", {}, "No slice loses any time.")],
  };
}
