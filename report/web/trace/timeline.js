/* The timeline of a trace, tied to the selection. */
import { firstAfter, spansNamed } from "#page/timeline/bands.js";
import { legendOf } from "#page/timeline/colours.js";
import { withControls } from "#page/timeline/input.js";
import { TimelineView } from "#page/timeline/view.js";
import { button, html } from "#page/ui/dom.js";
import { capitalised, count, joined, period, time } from "#page/ui/format.js";

/** @param {Run} run */
const mergedLanes = ({ trace }) =>
  trace.timeline.ranks.flatMap(({ lanes }) => lanes.flatMap((lane) => lane.merged ?? []));

/** @type {(run: Run) => string} What the timeline leaves out, or "" if nothing. */
export function summaryOf(run) {
  const { ranks, messages_from_us, messages_to_us } = run.trace.timeline;
  const below = Math.max(...mergedLanes(run).map((merged) => merged.below_us));
  return joined(
    " ",
    ranks.length < run.ranks.length &&
      `The timeline has ${count(ranks.length)} of the ${count(run.ranks.length)} ranks: those that stand out, their partners and a spread of the rest.`,
    below > 0 &&
      `Calls shorter than ${time(below)} may be merged in the timeline, except in one stretch.`,
    messages_to_us !== null &&
      `Messages are drawn for ${period(messages_from_us, messages_to_us)} only.`,
  );
}

/** @param {Run} run */
function exactStretchButton(run) {
  const [merged] = mergedLanes(run);
  const go = () => run.select({ window: [merged.exact_from_us, merged.exact_to_us] });
  return merged && html("div", {}, button({}, go, "Go to the stretch that has every call"));
}

/** @type {(run: Run, region: Region) => boolean} Within the selected time. */
function hasBar({ bands, selection, end }, { name }) {
  const [first, last] = selection.window ?? [0, end];
  return bands.some(({ rows }) =>
    rows.some((row) => {
      const spans = spansNamed(row, name);
      return spans[firstAfter(spans, first)]?.start < last;
    }),
  );
}

/** @param {Run} run */
export function timelineSection(run) {
  const view = new TimelineView(run.bands, run.messages, run.end, 440, run.labels);
  const absent = html("p", { class: "notice", hidden: true });
  view.onPick = ({ rank }) => run.select({ ranks: [rank] });
  view.onZoom = (window) => run.select({ window });
  run.watch((before) => {
    const { ranks, window, region } = run.selection;
    const shown = ranks.find((rank) => run.bands.some((band) => band.rank === rank));
    const hasGaps = region === run.trace.timeline.regions[0];
    const isMarked = region && (hasGaps || hasBar(run, region));
    view.window = window ?? [0, view.end];
    view.select({ ranks, regionName: isMarked ? region.name : undefined, hasGaps });
    if (shown !== undefined && ranks !== before.ranks) view.scrollTo(shown);
    absent.textContent = joined(
      " ",
      shown === undefined &&
        ranks.length &&
        `${capitalised(run.nameRanks(ranks))}: not in this page's timeline. A report on fewer of the trace's files has room for more.`,
      region && !isMarked && `“${region.name}” has no bar in the stretch that is shown.`,
    );
    absent.hidden = !absent.textContent;
  });
  return {
    id: "timeline",
    title: "Timeline",
    about: `Each rank's calls${run.knowsMessages ? ", with the messages between them" : ""}. ${summaryOf(run)}`,
    content: [absent, ...withControls(view, legendOf(run.bands)), exactStretchButton(run)],
  };
}
