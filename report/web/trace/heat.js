/* The heat map of ranks over time. */
import { Grid, rampLegend } from "#page/charts/grid.js";
import { timeAxis } from "#page/charts/scale.js";
import { Decoder } from "#page/timeline/digits.js";
import { choice, div, html, note } from "#page/ui/dom.js";
import { change, clamp, count, percent, period, time } from "#page/ui/format.js";

/**
 * @typedef {object} Measure Its cells go by rank, and then by time.
 * @property {string[]} ramp
 * @property {string[]} ends What the ends of the ramp stand for.
 * @property {Float32Array} places On the ramp, from 0 to 1, or NaN where nothing was recorded.
 * @property {(cell: number) => Tip["facts"]} describe
 */

const MOST_ROWS = 128;
const [LEAST_HOTTEST, HOTTEST_STALL, COMMON_PART] = [1.5, 4, 0.02];
const LESS_TO_MORE = ["heat-cold", "heat-cool", "heat-none", "heat-warm", "heat-hot"];
const HELP =
  "Keys: the arrows move, and further with Shift. Enter selects the rank. Space at both ends of a stretch selects its time.";

/** @type {(run: Run, encoded: string) => Float32Array} NaN where there is none. */
function fractionsOf({ ranks, trace }, encoded) {
  const from = new Decoder(encoded);
  return new Float32Array(ranks.length * trace.heat.columns).map(
    () => (((from.hasMore && from.number()) || NaN) - 1) / 100,
  );
}

/** @type {(run: Run, cells: Float32Array, column: number) => Float32Array} By rank. */
const columnOf = ({ ranks, trace }, cells, column) =>
  new Float32Array(ranks.length).map((_, rank) => cells[rank * trace.heat.columns + column]);

/**
 * The load at the ramp's end. A few stalls must not wash out the rest, so it is great only where many
 * cells are: ranks that are merely warm beside those must not look the same.
 * @param {Float32Array} loads
 */
function hottestLoad(loads) {
  const above = loads.filter((load) => load > LEAST_HOTTEST).sort();
  const common = above.at(-Math.ceil(COMMON_PART * loads.length)) ?? 0;
  return Math.max(common, clamp(above.at(-1) ?? 0, LEAST_HOTTEST, HOTTEST_STALL));
}

/**
 * In the loop, a rank's work in an iteration is set against the typical iteration. Elsewhere, the
 * share of the moment that it works is set against the median rank's. A rank that has ended does
 * not work.
 * @type {(run: Run) => Measure}
 */
function workOf(run) {
  const { columns, typical_us } = run.trace.heat;
  const loads = fractionsOf(run, run.trace.heat.loads);
  const shares = fractionsOf(run, run.trace.heat.shares);
  const typicalShares = Array.from({ length: columns }, (_, column) => {
    const sorted = columnOf(run, shares, column)
      .map((share) => share || 0)
      .sort();
    return sorted[(sorted.length - 1) >> 1];
  });
  const factor = hottestLoad(loads);
  const [low, typical, high] = [1 / factor, 1, factor].map((by) => time(typical_us * by, 2));
  return {
    ramp: LESS_TO_MORE,
    ends: typical_us
      ? [low, `${high} an iteration (typically ${typical})`]
      : ["Less work", "More than the typical rank"],
    places: loads.map((load, cell) => {
      const excess =
        load >= 0
          ? Math.log(load) / Math.log(factor)
          : shares[cell] - typicalShares[cell % columns];
      return 0.5 + excess / 2;
    }),
    describe: (cell) =>
      loads[cell] >= 0
        ? {
            "Work an iteration": `${time(loads[cell] * typical_us, 2)}, ${change(loads[cell] - 1)}`,
          }
        : {
            Works: `${percent(shares[cell])} of this time`,
            "A typical rank": percent(typicalShares[cell % columns]),
          },
  };
}

/**
 * In cool colours, since the ranks that do not work are seldom those at fault.
 * @type {(run: Run) => Measure}
 */
function idlingOf(run) {
  const places = fractionsOf(run, run.trace.heat.shares).map((share) => 1 - share);
  return {
    ramp: ["heat-none", "heat-cool", "heat-cold"],
    ends: ["0%", "100%"],
    places,
    describe: (cell) => ({ "Host not working": percent(places[cell]) }),
  };
}

const MEASURES = [
  { label: "Work against the typical", of: workOf },
  { label: "Host not working", of: idlingOf },
];

/**
 * Where a row stands for several ranks, a cell shows the one furthest from the median, since an
 * average would hide it.
 * @param {Run} run
 * @param {Measure} measure
 * @param {number} block Ranks a row.
 */
function cellsOf(run, measure, block) {
  const { columns } = run.trace.heat;
  const values = new Float32Array(Math.ceil(run.ranks.length / block) * columns);
  const ranks = new Int32Array(values.length);
  for (let column = 0; column < columns; column++) {
    const own = columnOf(run, measure.places, column);
    const known = own.filter((value) => !Number.isNaN(value)).sort();
    const median = known[known.length >> 1];
    own.forEach((value, rank) => {
      const cell = Math.floor(rank / block) * columns + column;
      const isNearer = Math.abs(value - median) <= Math.abs(values[cell] - median);
      if (rank % block && (isNearer || Number.isNaN(value))) return;
      values[cell] = value;
      ranks[cell] = rank;
    });
  }
  return { ...measure, values, ranks };
}

/** @param {Run} run */
export function heatSection(run) {
  if (!run.knowsWork) return undefined;
  const { columns } = run.trace.heat;
  const block = Math.ceil(run.ranks.length / MOST_ROWS);
  const rows = Math.ceil(run.ranks.length / block);
  /** @type {ReturnType<typeof cellsOf>} */
  let cells;
  const grid = new Grid({
    label: "Heat map of ranks over time",
    height: rows * clamp(Math.floor(256 / rows), 2, 24),
    x: timeAxis("Time", [0, run.end]),
    y: run.rankAxis("Rank", rows * block),
    columns,
    rows,
    paint: () => cells,
    describe(column, row) {
      const cell = row * columns + column;
      const rank = cells.ranks[cell];
      const facts = {
        When: period((run.end * column) / columns, (run.end * (column + 1)) / columns),
        ...(Number.isNaN(cells.values[cell])
          ? { Work: "none recorded" }
          : cells.describe(rank * columns + column)),
      };
      return { title: `Rank ${run.ranks[rank].number}`, facts };
    },
    pick: (column, row) => run.select({ ranks: [cells.ranks[row * columns + column]] }),
    sweep: (start, end) =>
      run.select({ window: [clamp(start, 0, run.end), clamp(end, 0, run.end)] }),
    marked: () => ({ x: run.selection.window, ys: run.selection.ranks }),
  });
  run.watch(() => grid.followSelection());
  const legend = html("div");
  const buttons = choice(MEASURES, ({ of }) => {
    cells = cellsOf(run, of(run), block);
    legend.replaceChildren(rampLegend(cells.ramp, cells.ends));
    grid.redraw();
  });
  const shared = ` A row stands for ${count(block)} ranks, and shows the one furthest from the median.`;
  const outside = run.trace.heat.typical_us
    ? " Outside the loop, a rank is set against the others at that moment."
    : " No loop was found, so a rank is set against the others at each moment.";
  return {
    id: "overview",
    title: "Overview",
    about: `A slow rank shows as a row, and a slow phase as a column.${outside} Click a rank, or drag over a stretch of time.${block > 1 ? shared : ""}`,
    content: [div("controls", legend, buttons), grid.element, note(HELP)],
  };
}
