/* A simulated step as a band of a timeline. */
import { HOST, LINK, SLACK_US } from "#page/tuning/path.js";
import { time } from "#page/ui/format.js";

/** @type {(lane: number) => Lane} */
function laneOf(lane) {
  if (lane === HOST) return { name: "host", track: "thread" };
  return lane === LINK
    ? { name: "link", track: "link" }
    : { name: `stream ${lane}`, track: "stream" };
}

/**
 * Intervals of one lane that overlap get rows of their own.
 * @type {(title: string, step: AdviceStep) => Band}
 */
export function bandOf(title, { rank, end_us, intervals }) {
  /** @param {number} lane */
  const place = (lane) => (lane === LINK ? Infinity : lane);
  const lanes = [...new Set(intervals.map(({ lane }) => lane))].sort((a, b) => place(a) - place(b));
  const rows = lanes.flatMap((lane) => {
    /** @type {Row[]} */
    const own = [];
    const sorted = intervals.filter((one) => one.lane === lane).sort((a, b) => a.start - b.start);
    for (const { start, end, name, activity } of sorted) {
      const free = own.find(({ spans }) => spans[spans.length - 1].end <= start + SLACK_US);
      const row = free ?? { lane: laneOf(lane), depth: own.length, spans: [], path: [] };
      if (!free) own.push(row);
      row.spans.push({ start, end, region: { name, activity }, calls: 1, merged: false });
    }
    return own;
  });
  return { title: `${title}: ${time(end_us)} on rank ${rank}`, rank, rows };
}
