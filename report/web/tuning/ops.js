/* Ops as the views of a tuning run show them: their colours and their order. */
import { html, styled } from "#page/ui/dom.js";
import { joined } from "#page/ui/format.js";
import { Labels } from "#page/ui/labels.js";

/** @param {Tuning["graph"]} graph */
export const labelsOf = ({ ops }) => new Labels(ops.map(({ name }) => name));

/** @param {Op | undefined} op */
export const colourOfOp = (op) => op?.colour ?? "mpi";

/** @type {(graph: Tuning["graph"]) => Op[]} Those of every structure that is shown. */
export const allOps = ({ ops, other_ops = [] }) => [...other_ops, ...ops];

/** @param {Rewrite} rewrite */
function describeRewrite({ chunk, chunks, split, neighbours, pieces, fuse, rotate }) {
  if (chunk) return `${chunk} in ${chunks} chunks`;
  if (fuse) return `${fuse.join(", ")} fused`;
  if (rotate) return `${rotate} posted a step ahead`;
  const ways = [neighbours && `in ${neighbours} by neighbour`, pieces && `into ${pieces} pieces`];
  return `channel ${split} split ${joined(" and ", ...ways.map((way) => way || false))}`;
}

/** @param {Schedule} schedule */
export const entriesOf = ({ order }) =>
  order.map((entry) => ({
    stream: 0,
    pieces: 1,
    ...(typeof entry === "string" ? { op: entry } : entry),
  }));

/** @type {(schedule: Schedule, stream: number) => boolean} */
export const isHighPriority = ({ high_priority_streams = [] }, stream) =>
  high_priority_streams.includes(stream);

/**
 * The order of the op set with those places or, without them, the one that all ranks follow.
 * @type {(tuning: Tuning, schedule: Schedule, places?: number[]) => HTMLElement}
 */
export function showOrder({ graph }, schedule, places) {
  const ops = new Map(allOps(graph).map((op) => [op.name, op]));
  const all = entriesOf(schedule);
  const entries = places?.map((place) => all[place]) ?? all;
  const isMixed = !places && entries.some(({ op }) => ops.get(op)?.ranks);
  const list = html("ol", { class: "order" });
  /** @type {HTMLElement | undefined} The CUDA Graph that is open. */
  let held;
  for (const { op: name, stream, pieces } of entries) {
    const op = ops.get(name);
    const isCaptured = schedule.cuda_graph && op?.is_capturable;
    const priority = op?.is_on_stream && isHighPriority(schedule, stream) ? " (high priority)" : "";
    const label = joined(
      " · ",
      name,
      (stream > 0 || priority) && `stream ${stream}${priority}`,
      pieces > 1 && `${pieces} pieces`,
      isMixed && op?.ranks,
      isMixed && isCaptured && "in a CUDA Graph",
    );
    if (!isCaptured || isMixed) held = undefined;
    else if (!held) {
      held = html("ol", { class: "order" });
      list.append(html("li", { class: "captured" }, "CUDA Graph", held));
    }
    (held ?? list).append(
      styled(html("li", {}, label), { background: `var(--${colourOfOp(op)})` }),
    );
  }
  if (!schedule.rewrites) return list;
  const rewrites = schedule.rewrites.map(describeRewrite).join("; ");
  return html("div", {}, html("p", { class: "small" }, `Rewritten: ${rewrites}.`), list);
}
