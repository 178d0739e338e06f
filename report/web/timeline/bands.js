/* What a timeline shows: bands, such as ranks, each of rows in which no two spans overlap. */
import { decode, Decoder } from "#page/timeline/digits.js";

/**
 * @typedef {object} Span
 * @property {number} start
 * @property {number} end
 * @property {Region} region
 * @property {number} calls
 * @property {boolean} merged Whether it stands for several short ones, mostly of its region.
 * @property {{ end: number, number: number }} [wait] For the rank with that number, from its start.
 */
/** @typedef {{ start: number, end: number }} Stretch */
/** @typedef {{ lane: Lane, depth: number, spans: Span[], path: Stretch[] }} Row */
/**
 * @typedef {object} Band
 * @property {string} title
 * @property {boolean} [isBrief] Whether the title stands beside the rows, in place of a lane's name.
 * @property {number} rank
 * @property {Stretch} [life] In which the first row's gaps are the program's own code.
 * @property {Row[]} rows
 */
/**
 * @typedef {object} Message
 * @property {Row} from
 * @property {Row} to
 * @property {number} sent
 * @property {number} received
 * @property {number} bytes
 * @property {number} waited By the receiver, until it was sent.
 */

const [WAITING, MERGED] = [1, 2];

/** @type {(lane: EncodedLane, regions: Region[]) => Span[][]} By depth. */
function spansOf(lane, regions) {
  /** @type {Span[][]} */
  const rows = Array.from({ length: lane.rows }, () => []);
  let startNs = 0;
  const from = new Decoder(lane.spans);
  const timeAfter = () => (startNs + from.number()) / 1e3;
  while (from.hasMore) {
    const head = from.number();
    const [depth, kind] = [Math.floor(head / 3), head % 3];
    startNs += from.number();
    rows[depth].push({
      start: startNs / 1e3,
      end: timeAfter(),
      region: regions[from.number()],
      calls: from.number(),
      merged: kind === MERGED,
      wait: kind === WAITING ? { end: timeAfter(), number: from.number() } : undefined,
    });
  }
  return rows;
}

/**
 * A row for each depth. The spans are decoded when they are first needed, since most never are.
 * @type {(lane: EncodedLane, regions: Region[]) => Row[]}
 */
function rowsOf(lane, regions) {
  /** @type {Span[][] | undefined} */
  let decoded;
  return Array.from({ length: lane.rows }, (_, depth) => ({
    lane,
    depth,
    path: [],
    get spans() {
      return (decoded ??= spansOf(lane, regions))[depth];
    },
  }));
}

/** @type {(timeline: Timeline) => Band[]} One a rank, with the critical path on its first row. */
export function bandsOf({ ranks, regions, path }) {
  const bands = ranks.map(({ rank, number, start, end, lanes }) => ({
    title: `Rank ${number}`,
    isBrief: lanes.length === 1,
    rank,
    life: { start, end },
    rows: lanes.flatMap((lane) => rowsOf(lane, regions)),
  }));
  const byRank = new Map(bands.map((band) => [band.rank, band]));
  for (const from = new Decoder(path); from.hasMore;) {
    const [rank, start, length] = [from.number(), from.time(), from.time()];
    byRank.get(rank)?.rows[0].path.push({ start, end: start + length });
  }
  return bands;
}

/** @type {(timeline: Timeline, bands: Band[]) => Message[]} The bands are those of bandsOf(). */
export function messagesOf(timeline, bands) {
  const lanesByRank = new Map(
    timeline.ranks.map(({ rank, lanes }, index) => [
      rank,
      lanes.map((lane) => bands[index].rows.filter((row) => row.lane === lane)),
    ]),
  );
  /** @param {Decoder} from */
  function readRow(from) {
    const rows = (lanesByRank.get(from.number()) ?? [])[from.number()];
    return rows[Math.min(from.number(), rows.length - 1)];
  }
  return decode(timeline.messages, (encoded) => {
    const [from, to, sent] = [readRow(encoded), readRow(encoded), encoded.time()];
    const [received, bytes, waited] = [sent + encoded.time(), encoded.number(), encoded.time()];
    return { from, to, sent, received, bytes, waited };
  });
}

/** @param {Region} region What a click on it selects. */
export const selectedBy = ({ op, name }) => op ?? name;

/** @type {WeakMap<Row, { name: string, spans: Span[] }>} */
const lastPicked = new WeakMap();

/** @type {(row: Row, name: string) => Span[]} The row's spans that the name selects. */
export function spansNamed(row, name) {
  const known = lastPicked.get(row);
  if (known?.name === name) return known.spans;
  const spans = row.spans.filter(({ region }) => selectedBy(region) === name);
  lastPicked.set(row, { name, spans });
  return spans;
}

/**
 * The index of the first stretch that ends after `time`, or the count of them.
 * @param {Stretch[]} stretches In order.
 * @param {number} time
 */
export function firstAfter(stretches, time) {
  let [low, high] = [0, stretches.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (stretches[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}
