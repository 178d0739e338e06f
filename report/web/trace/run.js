/* A traced run, decoded, and the selection that all its views follow. */
import { countAxis } from "#page/charts/scale.js";
import { bandsOf, messagesOf } from "#page/timeline/bands.js";
import { decode } from "#page/timeline/digits.js";
import { capitalised, count, joined, period } from "#page/ui/format.js";
import { LETTERS_IN_BAR, Selector } from "#page/ui/frame.js";
import { Labels } from "#page/ui/labels.js";

/** @typedef {{ ranks: number[], window?: Extent, region?: Region }} Selection */

const MOST_LISTED = 6;
/** A zoom selects many times in a row, and summing a stretch takes a while. */
const SETTLE_MS = 150;

/** @extends {Selector<Selection>} */
export class Run extends Selector {
  /** @param {Trace} trace */
  constructor(trace) {
    super({ ranks: [], window: undefined, region: undefined }, () => this.#nameSelection());
    this.trace = trace;
    this.end = trace.timeline.end_us;
    this.knowsWork = !trace.not_recorded.includes("mpi_calls");
    this.knowsMessages = !trace.not_recorded.includes("messages");
    this.knowsWaits = this.knowsMessages && !trace.not_recorded.includes("collectives");
    this.bands = bandsOf(trace.timeline);
    this.messages = messagesOf(trace.timeline, this.bands);
    this.labels = new Labels(trace.timeline.regions.map(({ name }) => name));
    this.ranks = decode(trace.ranks, (from) => ({
      number: from.number(),
      total: from.time(),
      work: from.time(),
      waiting: from.time(),
      caused: from.time(),
      critical: from.time(),
    }));
  }

  /** @param {Partial<Selection>} change */
  select(change) {
    const { window } = { ...this.selection, ...change };
    const isPart = window && (window[0] > 0 || window[1] < this.end);
    super.select({ ...change, window: isPart ? window : undefined });
  }

  /** @param {() => void} draw Is called now, and whenever other ranks are selected. */
  followRanks(draw) {
    this.watch(({ ranks }) => ranks !== this.selection.ranks && draw());
    draw();
  }

  /** @param {() => void} draw Is called now, and soon after other ranks or another time are. */
  followRanksAndTime(draw) {
    let timer = 0;
    this.watch(({ ranks, window }) => {
      const now = this.selection;
      if (JSON.stringify([ranks, window]) === JSON.stringify([now.ranks, now.window])) return;
      clearTimeout(timer);
      timer = setTimeout(draw, SETTLE_MS);
    });
    draw();
  }

  /** @type {(title: string, length: number) => Axis} A rank lies at its index, and shows its number. */
  rankAxis(title, length) {
    const { extent, ticks } = countAxis(title, [-0.5, length - 0.5]);
    /** @param {{ value: number }} tick */
    const relabel = ({ value }) =>
      value < this.ranks.length ? { value, label: String(this.ranks[Math.abs(value)].number) } : [];
    return { title, extent, ticks: (most) => ticks(most).flatMap(relabel) };
  }

  /**
   * "rank 3", "ranks 0–5, 9" or "ranks 1, 3, 5 and 70 more".
   * @param {number[]} ranks
   * @param {number} total Of which `ranks` are the first.
   */
  nameRanks(ranks, total = ranks.length) {
    /** @type {Extent[]} */
    const runs = [];
    let listed = 0;
    for (const { number } of ranks.map((rank) => this.ranks[rank])) {
      const last = runs.at(-1);
      if (last?.[1] === number - 1) last[1] = number;
      else if (runs.length < MOST_LISTED) runs.push([number, number]);
      else break;
      listed++;
    }
    const list = runs.map(([first, last]) => (first === last ? first : `${first}–${last}`));
    const rest = total > listed ? ` and ${count(total - listed)} more` : "";
    return `rank${total === 1 ? "" : "s"} ${list.join(", ")}${rest}`;
  }

  #nameSelection() {
    const { ranks, window, region } = this.selection;
    const who = ranks.length && capitalised(this.nameRanks(ranks));
    const what = region && this.labels.shorten(region.name, LETTERS_IN_BAR);
    return joined(" · ", who, window && period(...window), what);
  }
}
