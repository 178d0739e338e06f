/* The graph of the step, with the ops that the winner does without shown pale. */
import { CENTRED, Drawing } from "#page/charts/plot.js";
import { legendOfColours } from "#page/timeline/colours.js";
import { layOut } from "#page/tuning/layers.js";
import { colourOfOp, entriesOf, labelsOf } from "#page/tuning/ops.js";
import { div, html, svg } from "#page/ui/dom.js";
import { count, joined, time } from "#page/ui/format.js";

/** @typedef {{ left: number, width: number }} Column */

const [LETTER_WIDTH, MOST_LETTERS, PADDING, GAP, BOX_HEIGHT] = [6.8, 26, 10, 40, 26];

/** @type {(columns: Spot[][]) => Column[]} */
function measure(columns) {
  let right = 2 - GAP;
  return columns.map((spots) => {
    const letters = spots.reduce((most, { op }) => Math.max(most, op?.name.length ?? 0), 0);
    const left = right + GAP;
    const width = Math.min(letters, MOST_LETTERS) * LETTER_WIDTH + 2 * PADDING;
    right = left + width;
    return { left, width };
  });
}

/** @type {(chain: Spot[], columns: Column[]) => string} */
function pathOf([first, ...rest], columns) {
  let { y } = first;
  const pieces = rest.map((spot) => {
    const { left, width } = columns[spot.column];
    const curve = `C${left - GAP / 2},${y} ${left - GAP / 2},${spot.y} ${left},${spot.y}`;
    y = spot.y;
    return curve + (spot.op ? "m-5,-3.5l5,3.5l-5,3.5" : `h${width}`);
  });
  return `M${columns[first.column].left + columns[first.column].width},${first.y}${pieces.join("")}`;
}

/** @type {(tuning: Tuning, selector: OpSelector) => HTMLElement} */
function showGraph({ graph, winner, baseline }, selector) {
  const entries = entriesOf((winner ?? baseline)?.schedule ?? { order: [] });
  const places = new Map(entries.map(({ op }, index) => [op, index + 1]));
  /** @param {Op | undefined} op */
  const usage = (op) => (op && !places.has(op.name) ? " unused" : "");
  const names = new Map(graph.ops.map(({ id, name }) => [id, name]));
  const labels = labelsOf(graph);
  const layout = layOut(graph.ops);
  const columns = measure(layout.columns);
  const drawing = new Drawing("Graph of the step");
  drawing.begin(Math.max(0, ...columns.map(({ left, width }) => left + width)) + 2, layout.height);
  for (const chain of layout.edges) {
    const use = usage(chain[0].op) || usage(chain.at(-1)?.op);
    const kind = chain[0].op?.id === chain.at(-1)?.op?.sender ? " message" : "";
    drawing.add("path", { class: `edge${use}${kind}`, d: pathOf(chain, columns) });
  }
  for (const { op, column, y } of layout.columns.flat()) {
    if (!op) continue;
    const { left, width } = columns[column];
    const fill = `var(--${colourOfOp(op)})`;
    const shape = svg(
      "g",
      { class: `node${usage(op)}`, transform: `translate(${left} ${y})` },
      svg("rect", { y: -BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 5, fill }),
      svg("text", { x: width / 2, y: 4, ...CENTRED }, labels.shorten(op.name, MOST_LETTERS)),
    );
    const facts = {
      Kind: op.is_on_stream && op.has_messages ? `${op.kind}, via NCCL` : op.kind,
      "Only on": op.ranks,
      [`Alone, on rank ${op.first_rank}`]: op.time_us !== undefined && time(op.time_us),
      Capturable: op.is_capturable && "yes",
      "Needs, of the step before": op.needs_previous.map((id) => names.get(id)).join(", "),
      "An option of": op.choice,
      Issued: places.has(op.name) ? `${places.get(op.name)} of ${entries.length}` : "not chosen",
    };
    drawing.addMark(shape, { title: op.name, facts }, () => selector.select({ op: op.name }));
    selector.watch(() => {
      if (shape.classList.toggle("chosen", selector.selection.op === op.name))
        drawing.goOnFrom(shape);
    });
  }
  return div("scroll graph", drawing.element);
}

/** @type {(tuning: Tuning, selector: OpSelector) => Section} */
export function graphSection(tuning, selector) {
  const { is_drawn, ops } = tuning.graph;
  const colours = new Set(ops.filter((op) => !op.is_unstaged).map(colourOfOp));
  const tooLarge = `With its ${count(ops.length)} ops the graph is too large to draw here. “rehearse show --format dot” writes it for Graphviz.`;
  return {
    id: "graph",
    title: "Graph",
    about: joined(
      " ",
      "What must come before what.",
      ops.some((op) => op.sender !== undefined) &&
        "Coloured arrows are messages to ops of other ranks.",
      "Pale ops are options that were not chosen. Click an op to find it in the timelines.",
    ),
    content: is_drawn
      ? [legendOfColours(colours), showGraph(tuning, selector)]
      : [html("p", {}, tooLarge)],
  };
}
