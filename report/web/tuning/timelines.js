/* A step of the baseline and of the winner, predicted above measured, on one axis. Where ranks run
 * different ops, there is a band for each set of them. */
import { selectedBy, spansNamed } from "#page/timeline/bands.js";
import { legendOf } from "#page/timeline/colours.js";
import { withControls } from "#page/timeline/input.js";
import { TimelineView } from "#page/timeline/view.js";
import { allOps, entriesOf, isHighPriority, showOrder } from "#page/tuning/ops.js";
import { criticalPath, HOST, LINK, SLACK_US } from "#page/tuning/path.js";
import { winnerName } from "#page/tuning/verdict.js";
import { div, html } from "#page/ui/dom.js";
import { capitalised, joined, time } from "#page/ui/format.js";

/** @typedef {Band & { end: number, order: string[] }} StepBand With its rank's ops, as issued. */

/** A bar that takes less of the stretch in sight is hard to find without a mark. */
const LEAST_VISIBLE_PART = 0.005;

/** @type {(lane: number, schedule: Schedule) => Lane} */
function laneOf(lane, schedule) {
  if (lane === HOST) return { name: "host", track: "thread" };
  return lane === LINK
    ? { name: "link", track: "link" }
    : { name: `stream ${lane}${isHighPriority(schedule, lane) ? "↑" : ""}`, track: "stream" };
}

/** @type {(interval: Interval, op: Op | undefined) => string} */
function activityOf({ lane, waits }, op) {
  if (lane >= 0 && op?.has_messages) return waits ? "late" : "nccl";
  if (lane !== HOST) return op?.is_kernel ? "work" : "transfer";
  if (op?.is_on_stream) return waits ? "idle" : "work";
  if (op?.waits_in_mpi) return "messages";
  if (waits) return "idle";
  return op?.has_messages ? "messages" : "work";
}

/** @type {(interval: Interval, op: Op | undefined) => string} */
function nameOf(interval, op) {
  if (interval.is_graph_launch) return `CUDA Graph from ${op?.name} on`;
  if (activityOf(interval, op) === "idle")
    return `wait ${op ? `before ${op.name}` : "for the streams"}`;
  return interval.lane === HOST && op?.is_on_stream ? `launch ${op.name}` : (op?.name ?? "");
}

/**
 * NCCL's messages hold a stream, and no host, so the path goes by the stream.
 * @type {(intervals: Interval[], ops: Map<number, Op>) => Map<Interval, Stretch>}
 */
const pathOf = (intervals, ops) =>
  criticalPath(
    intervals.filter(({ lane, op }) => lane !== LINK || !ops.get(op)?.is_on_stream),
    (one) => activityOf(one, ops.get(one.op)) === "messages",
  );

/**
 * Intervals of one lane that overlap get rows of their own.
 * @type {(step: Step, schedule: Schedule, ops: Map<number, Op>, hasPath: boolean) => Row[]}
 */
function rowsOf({ intervals }, schedule, ops, hasPath) {
  const path = pathOf(hasPath ? intervals : [], ops);
  /** @param {number} lane */
  const place = (lane) => (lane === LINK ? Infinity : lane);
  const lanes = [...new Set(intervals.map(({ lane }) => lane))].sort((a, b) => place(a) - place(b));
  return lanes.flatMap((lane) => {
    /** @type {Row[]} */
    const rows = [];
    const own = intervals.filter((interval) => interval.lane === lane);
    for (const interval of own.sort((a, b) => a.start - b.start)) {
      const { start, end } = interval;
      const op = ops.get(interval.op);
      const free = rows.find(({ spans }) => spans[spans.length - 1].end <= start + SLACK_US);
      const row = free ?? { lane: laneOf(lane, schedule), depth: rows.length, spans: [], path: [] };
      if (!free) rows.push(row);
      const region = {
        name: nameOf(interval, op),
        activity: activityOf(interval, op),
        op: op?.name,
      };
      row.spans.push({ start, end, region, calls: 1, merged: false });
      const part = path.get(interval);
      if (part && part.end > part.start) row.path.push(part);
    }
    return rows;
  });
}

/** @param {Tuning} tuning */
function schedulesOf(tuning) {
  const { baseline, winner, rival } = tuning;
  const usual = JSON.stringify(baseline?.schedule);
  /** @type {(name: string, shown?: Shown) => (Shown & { name: string })[]} */
  const ifOther = (name, shown) =>
    shown && JSON.stringify(shown.schedule) !== usual ? [{ name, ...shown }] : [];
  const others = [...ifOther(winnerName(tuning), winner), ...ifOther("Best of the search", rival)];
  return baseline ? [{ name: "Baseline", ...baseline }, ...others] : others;
}

/**
 * Only the last rank to finish has a critical path: what held up another did not hold up the step.
 * @param {Shown & { name: string }} shown
 * @param {"predicted" | "measured"} how
 * @param {Map<number, Op>} ops
 * @returns {StepBand[]}
 */
function bandsOf({ name, schedule, op_sets, predicted_steps, last_rank }, how, ops) {
  const steps = how === "predicted" && predicted_steps > 1 ? ` for ${predicted_steps} steps` : "";
  const priority = schedule.high_priority_streams?.length ? " (↑ high priority)" : "";
  const end = Math.max(...op_sets.map((set) => set[how]?.end_us ?? 0));
  const entries = entriesOf(schedule);
  return op_sets.flatMap(({ ranks, places, [how]: step }) => {
    if (!step) return [];
    const isLast = step.rank === last_rank[how];
    const rank = `rank ${step.rank}`;
    const where =
      op_sets.length > 1
        ? joined(
            ", ",
            ` · ${rank}`,
            ranks !== rank && `for ${ranks}`,
            isLast && "the last to finish",
          )
        : ` on ${rank}`;
    const title = `${name}, ${how}: ${time(end)}${steps}${where}${priority}`;
    const rows = rowsOf(step, schedule, ops, isLast || op_sets.length === 1);
    return { title, rank: step.rank, rows, end, order: places.map((at) => entries[at].op) };
  });
}

/**
 * When the host issues an op that takes no time, and so has no bar: at the end of the last op before
 * it that has one, in each step.
 * @type {(band: StepBand, name: string) => Mark[]}
 */
function momentsOf({ rows: [row], order }, name) {
  if (!row || !order.includes(name)) return [];
  const before = order.slice(0, order.indexOf(name)).findLast((op) => spansNamed(row, op).length);
  if (before === undefined) return [{ row, time: 0 }];
  return row.spans
    .filter(({ region }, at) => region.op === before && row.spans[at + 1]?.region.op !== before)
    .map(({ end }) => ({ row, time: end }));
}

/** @type {(band: StepBand, name: string, shortest: number) => Mark[]} Where no bar shows the op. */
function marksOf(band, name, shortest) {
  const bars = band.rows.flatMap((row) => spansNamed(row, name).map((span) => ({ row, ...span })));
  if (!bars.length) return momentsOf(band, name);
  if (bars.some(({ start, end }) => end - start >= shortest)) return [];
  return bars.map(({ row, start }) => ({ row, time: start }));
}

/**
 * Ties the timeline to the selected op, and returns the notice that explains an op without a bar.
 * @type {(view: TimelineView, bands: StepBand[], selector: OpSelector) => HTMLElement}
 */
function followSelection(view, bands, selector) {
  const notice = html("p", { class: "notice", hidden: true });
  function show() {
    const { op } = selector.selection;
    const shortest = LEAST_VISIBLE_PART * (view.window[1] - view.window[0]);
    const marks = op ? bands.flatMap((band) => marksOf(band, op, shortest)) : [];
    const hasBar = bands.some(({ rows }) => rows.some((row) => spansNamed(row, op).length));
    view.select({ regionName: hasBar ? op : undefined, marks });
    notice.hidden = hasBar || !op;
    notice.textContent = marks.length
      ? `“${op}” takes no time here, so it has no bar. ▼ marks where it is issued.`
      : `“${op}” does not run in the schedules and on the ranks that are drawn here.`;
  }
  view.onPickSpan = ({ region }) => selector.select({ op: selectedBy(region) });
  view.onZoom = show;
  selector.watch(show);
  return notice;
}

/** @type {(tuning: Tuning, shown: Shown & { name: string }) => HTMLElement} */
function showOrders(tuning, { name, schedule, op_sets }) {
  const orders = op_sets.flatMap(({ ranks, places }) => [
    op_sets.length > 1 && html("p", { class: "small" }, capitalised(ranks)),
    showOrder(tuning, schedule, places),
  ]);
  return div("scroll", html("h3", {}, `${name}: the order of issue`), ...orders);
}

/** @type {(tuning: Tuning, schedules: Shown[]) => string} */
function describe({ graph, validation }, schedules) {
  const sets = Math.max(...schedules.map(({ op_set_count }) => op_set_count));
  const shown = Math.max(...schedules.map(({ op_sets }) => op_sets.length));
  const which = shown < sets ? `${shown} of the ${sets} sets` : "each set";
  return joined(
    " ",
    graph.runs_ahead ? "Steps from a common start," : "A single step from a common start,",
    sets > 1
      ? `on one rank for ${which} of ranks with the same ops.`
      : "on the rank that is predicted to finish last.",
    graph.runs_ahead && "The host runs ahead, and waits for its streams only after the last.",
    validation && "The times above are of steps in a row, which can overlap.",
  );
}

/** @type {(tuning: Tuning, selector: OpSelector) => Section | undefined} */
export function timelinesSection(tuning, selector) {
  const ops = new Map(allOps(tuning.graph).map((op) => [op.id, op]));
  const schedules = schedulesOf(tuning);
  if (!schedules.length) return undefined;
  const bands = schedules.flatMap((shown) => [
    ...bandsOf(shown, "predicted", ops),
    ...bandsOf(shown, "measured", ops),
  ]);
  const end = Math.max(0, ...bands.map((band) => band.end));
  const view = new TimelineView(bands, [], end, 720);
  const notice = followSelection(view, bands, selector);
  return {
    id: "timelines",
    title: "Timelines",
    about: describe(tuning, schedules),
    content: [
      ...(bands.length ? [...withControls(view, legendOf(bands)), notice] : []),
      div("columns", ...schedules.map((shown) => showOrders(tuning, shown))),
    ],
  };
}
