/* The communication matrix: who sends how much to whom, and who waits for it. */
import { Grid, rampLegend } from "#page/charts/grid.js";
import { MARGIN } from "#page/charts/plot.js";
import { decode } from "#page/timeline/digits.js";
import { button, choice, div, html, refill, styled, table } from "#page/ui/dom.js";
import { bytes, capitalised, count, joined, period, time } from "#page/ui/format.js";

/** @typedef {{ from: number, to: number, messages: number, bytes: number, waiting: number }} Pair */

const RAMP = ["heat-none", "heat-cool", "heat-cold"];
const MOST_LISTED = 11;
const SIDE_PIXELS = 340;

/** @type {{ label: string, key: keyof Pair, format: (value: number) => string }[]} */
const MEASURES = [
  { label: "Bytes", key: "bytes", format: bytes },
  { label: "Messages", key: "messages", format: count },
  { label: "Receiver waits", key: "waiting", format: time },
];

/** @type {(matrix: Trace["matrix"]) => Pair[]} */
const pairsOf = ({ cells, side }) =>
  decode(cells, (from) => ({
    messages: from.number(),
    bytes: from.number(),
    waiting: from.time(),
  })).map((cell, index) => ({ ...cell, from: Math.floor(index / side), to: index % side }));

/**
 * Sums the timeline's messages that are under way in a stretch, and the waiting that lies in it.
 * @type {(run: Run, stretch: Extent) => Pair[]}
 */
function pairsWithin({ trace, bands, messages }, [start, end]) {
  const { side, block } = trace.matrix;
  const pairs = Array.from({ length: side * side }, (_, index) => ({
    from: Math.floor(index / side),
    to: index % side,
    messages: 0,
    bytes: 0,
    waiting: 0,
  }));
  const blocks = new Map(
    bands.flatMap(({ rank, rows }) => rows.map((row) => [row, Math.floor(rank / block)])),
  );
  for (const { from, to, sent, received, bytes, waited } of messages) {
    const pair = pairs[(blocks.get(from) ?? 0) * side + (blocks.get(to) ?? 0)];
    pair.waiting += Math.max(0, Math.min(end, sent) - Math.max(start, sent - waited));
    if (sent >= end || received <= start) continue;
    pair.messages++;
    pair.bytes += bytes;
  }
  return pairs;
}

/**
 * The traffic of the selected time, as far as the page holds single messages.
 * @type {(run: Run, whole: Pair[]) => { pairs: Pair[], scope: string }}
 */
function trafficOfSelection(run, whole) {
  const { window } = run.selection;
  if (!window) return { pairs: whole, scope: "The whole run" };
  const { messages_from_us: first, messages_to_us } = run.trace.timeline;
  const last = messages_to_us ?? run.end;
  const held = `this page has single messages for ${period(first, last)} only`;
  const [start, end] = [Math.max(window[0], first), Math.min(window[1], last)];
  if (start >= end) return { pairs: whole, scope: `The whole run, since ${held}` };
  const scope = joined(
    ", ",
    period(start, end),
    run.bands.length < run.ranks.length && `among the timeline's ${count(run.bands.length)} ranks`,
    end - start < window[1] - window[0] && `since ${held}`,
  );
  return { pairs: pairsWithin(run, [start, end]), scope };
}

/** @type {(run: Run, index: number) => number[]} The ranks of a row or a column. */
function ranksAt({ trace, ranks }, index) {
  const first = index * trace.matrix.block;
  const length = Math.min(trace.matrix.block, ranks.length - first);
  return Array.from({ length }, (_, offset) => first + offset);
}

/** @type {(run: Run, pairs: Pair[], key: keyof Pair) => HTMLElement} */
function showLargest(run, pairs, key) {
  const { block } = run.trace.matrix;
  const chosen = new Set(run.selection.ranks.map((rank) => Math.floor(rank / block)));
  const listed = pairs.filter(({ from, to }) => !chosen.size || chosen.has(from) || chosen.has(to));
  /** @param {number[]} ranks */
  const link = (ranks) =>
    button({ class: "plain" }, () => run.select({ ranks }), run.nameRanks(ranks));
  if (!listed.length) return html("p", { class: "muted" }, "The selection has no messages.");
  return table(
    listed.sort((a, b) => b[key] - a[key]).slice(0, MOST_LISTED),
    { From: ({ from }) => link(ranksAt(run, from)), To: ({ to }) => link(ranksAt(run, to)) },
    Object.fromEntries(MEASURES.map((one) => [one.label, (pair) => one.format(pair[one.key])])),
  );
}

/** @param {Run} run */
export function matrixSection(run) {
  const { side, block } = run.trace.matrix;
  const whole = pairsOf(run.trace.matrix);
  if (!whole.some((pair) => pair.messages)) return undefined;
  let pairs = whole;
  let [measure] = MEASURES;
  const most = () => pairs.reduce((largest, pair) => Math.max(largest, pair[measure.key]), 0);
  const grid = new Grid({
    label: "Communication matrix",
    height: side * Math.max(1, Math.floor(SIDE_PIXELS / side)),
    x: run.rankAxis("Receiver", side * block),
    y: run.rankAxis("Sender", side * block),
    columns: side,
    rows: side,
    paint() {
      const largest = most() || 1;
      const place = (/** @type {number} */ value) => value && 0.1 + (0.9 * value) / largest;
      const values = Float32Array.from(pairs, (pair) => place(pair[measure.key]));
      return { ramp: RAMP, values };
    },
    describe: (to, from) => ({
      title: capitalised([from, to].map((at) => run.nameRanks(ranksAt(run, at))).join(" to ")),
      facts: Object.fromEntries(
        MEASURES.map(({ label, key, format }) => [label, format(pairs[from * side + to][key])]),
      ),
    }),
    pick: (_, from) => run.select({ ranks: ranksAt(run, from) }),
    marked: () => ({ ys: run.selection.ranks }),
  });
  styled(grid.element, { maxWidth: `${grid.cells.height + MARGIN.left + MARGIN.right}px` });
  const [title, legend, list] = [html("h3"), html("div"), html("div")];
  function draw() {
    const used = pairs.filter((pair) => pair.messages || pair.waiting);
    legend.replaceChildren(rampLegend(RAMP, ["0", measure.format(most())]));
    refill(list, showLargest(run, used, measure.key));
    grid.followSelection();
  }
  run.followRanks(draw);
  run.followRanksAndTime(() => {
    const traffic = trafficOfSelection(run, whole);
    pairs = traffic.pairs;
    title.textContent = traffic.scope;
    draw();
  });
  const measures = choice(MEASURES, (chosen) => {
    measure = chosen;
    draw();
  });
  return {
    id: "messages",
    title: "Messages",
    about: `Point-to-point traffic in the selected time, and its largest pairs.${block > 1 ? ` A cell sums ${block} senders and ${block} receivers.` : ""}`,
    content: [title, div("controls", legend, measures), div("beside", grid.element, list)],
  };
}
