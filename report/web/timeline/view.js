/* A timeline that zooms and scrolls: its state, and what lies where. */
import { Surface } from "#page/charts/canvas.js";
import { MARGIN } from "#page/charts/plot.js";
import { firstAfter, selectedBy } from "#page/timeline/bands.js";
import {
  AXIS_HEIGHT,
  drawTimeline,
  lineOf,
  roomAbove,
  ROW_HEIGHT,
  TITLE_HEIGHT,
} from "#page/timeline/draw.js";
import { div, html, styled } from "#page/ui/dom.js";
import { clamp, counted, period } from "#page/ui/format.js";
import { Labels } from "#page/ui/labels.js";

/**
 * @typedef {object} Selected
 * @property {number[]} [ranks]
 * @property {string} [regionName] The bars of other regions are then pale.
 * @property {boolean} [hasGaps] Whether that region is the code between calls.
 * @property {Mark[]} [marks]
 */

const MOST_ARROWS = 400;
const ROOM_FOR_NEIGHBOUR = 54;
const ROOM_FOR_FRAME = 2;
const SHORTEST_WINDOW_US = 0.02;

/** @param {Band[]} bands */
function labelsOf(bands) {
  const spans = bands.flatMap(({ rows }) => rows.flatMap((row) => row.spans));
  return new Labels(spans.map(({ region }) => region.name));
}

export class TimelineView extends Surface {
  /** @type {Map<Row, Place>} In order. */
  places = new Map();
  /** @type {Message[]} Those that are drawn. */
  arrows = [];
  scrolled = 0;
  /** @type {Selected} */
  selected = {};
  /** @type {{ place: Place, span: Span, message?: Message } | undefined} Where the keys are. */
  cursor;
  /** @type {(window: Extent) => void} */
  onZoom = () => {};
  /** @type {(band: Band) => void} */
  onPick = () => {};
  /** @type {(span: Span) => void} */
  onPickSpan = () => {};
  readout = html("output", { class: "small" });
  #filler = html("div");
  scroller = div("timeline", this.element, this.#filler);

  /**
   * @param {Band[]} bands
   * @param {Message[]} messages
   * @param {number} end Of the run, in microseconds.
   * @param {number} mostHeight Beyond which it scrolls.
   * @param {Labels} labels Spare it a pass over all the spans.
   */
  constructor(bands, messages, end, mostHeight, labels = labelsOf(bands)) {
    super("Timeline", [0, end || 1], (pen) => this.#draw(pen));
    this.end = end || 1;
    this.messages = messages;
    this.labels = labels;
    let top = AXIS_HEIGHT;
    for (const band of bands) {
      top += roomAbove(band);
      for (const row of band.rows) {
        this.places.set(row, { band, row, top });
        top += ROW_HEIGHT;
      }
    }
    top += ROOM_FOR_FRAME;
    this.resize(Math.min(top, mostHeight));
    styled(this.scroller, { height: `${this.height}px` }).onscroll = () => this.redraw();
    styled(this.#filler, { height: `${top - this.height}px` });
  }

  /** @param {Pen} pen */
  #draw(pen) {
    this.scrolled = this.scroller.scrollTop;
    const inSight = this.#messagesInSight();
    const areTooMany = inSight.length > MOST_ARROWS;
    const amount = areTooMany ? "zoom in to see the messages" : counted(inSight.length, "message");
    this.arrows = areTooMany ? [] : inSight;
    this.readout.value = period(...this.window) + (inSight.length ? ` · ${amount}` : "");
    drawTimeline(pen, this);
  }

  /** Stops at one too many. */
  #messagesInSight() {
    const { places, scrolled, height, window } = this;
    const shown = [...places.values()].filter(
      ({ top }) => top > scrolled && top < scrolled + height,
    );
    const rows = new Set(shown.map(({ row }) => row));
    const found = [];
    for (const message of this.messages) {
      if (message.received < window[0] || message.sent > window[1]) continue;
      if ((rows.has(message.from) || rows.has(message.to)) && found.push(message) > MOST_ARROWS)
        break;
    }
    return found;
  }

  /** @type {(start: number, end: number) => void} Shows that stretch, moved into the run. */
  zoomTo(start, end) {
    const length = clamp(end - start, SHORTEST_WINDOW_US, this.end);
    const first = clamp(start, 0, this.end - length);
    /** @type {Extent} */
    this.window = length < this.end ? [first, first + length] : [0, this.end];
    this.redraw();
    this.onZoom(this.window);
  }

  /**
   * Shows another selection. If that leaves the cursor out, the keys start afresh from within it.
   * @param {Selected} selected
   */
  select(selected) {
    const { cursor, selected: before, window } = this;
    const { ranks, regionName } = (this.selected = selected);
    this.redraw();
    if (!cursor) return;
    const { start, end } = this.current ?? cursor.span;
    const isLeftOut =
      end < window[0] ||
      start > window[1] ||
      (ranks !== before.ranks && ranks?.length && !ranks.includes(cursor.place.band.rank)) ||
      (regionName &&
        regionName !== before.regionName &&
        regionName !== selectedBy(cursor.span.region));
    if (isLeftOut) this.cursor = undefined;
  }

  /** @returns {Stretch | undefined} The call or the message that the cursor is on. */
  get current() {
    const message = this.cursor?.message;
    return message ? { start: message.sent, end: message.received } : this.cursor?.span;
  }

  /** @param {number} rank */
  scrollTo(rank) {
    const place = [...this.places.values()].find(({ band }) => band.rank === rank);
    if (!place) return;
    const wasInSight = this.#scrollIntoSight(place.top, place.band.rows.length);
    if (!wasInSight) this.scroller.scrollTop = place.top - AXIS_HEIGHT - ROOM_FOR_NEIGHBOUR;
  }

  /** @type {(top: number, rows: number) => boolean} Says whether the rows were in sight before. */
  #scrollIntoSight(top, rows) {
    const least = top + rows * ROW_HEIGHT - this.height;
    const most = top - TITLE_HEIGHT - AXIS_HEIGHT;
    const before = this.scroller.scrollTop;
    this.scroller.scrollTop = Math.min(Math.max(before, least), most);
    this.scrolled = this.scroller.scrollTop;
    return this.scrolled === before;
  }

  /** @type {(place: Place, span: Span, message?: Message) => void} Brings it into sight too. */
  moveCursor(place, span, message) {
    const [start, end] = this.window;
    this.cursor = { place, span, message };
    this.#scrollIntoSight(place.top, 1);
    const current = this.current ?? span;
    const shift = current.start - (start + end) / 2;
    if (current.end < start || current.start > end) this.zoomTo(start + shift, end + shift);
    this.redraw();
  }

  /**
   * The row at a point or below the title there, and its span within two pixels of the point.
   * @param {number} x
   * @param {number} y
   */
  find(x, y) {
    const depth = y + this.scrolled;
    const place = [...this.places.values()].find(({ top }) => depth < top + ROW_HEIGHT);
    if (!place || y < AXIS_HEIGHT) return {};
    if (depth < place.top || x < MARGIN.left) return { place };
    const { spans } = place.row;
    const span = [0, 2]
      .map((reach) => spans[firstAfter(spans, this.valueAt(x - reach))])
      .find((near, index) => near?.start <= this.valueAt(x + 2 * index));
    return { place, span };
  }

  /** @type {(x: number, y: number) => Message | undefined} The one whose arrow passes a point. */
  findMessage(x, y) {
    return this.arrows.find((message) => {
      const { x1, y1, x2, y2 } = lineOf(this, message);
      const along =
        ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / Math.hypot(x2 - x1, y2 - y1) ** 2;
      const part = clamp(along, 0, 1);
      return Math.hypot(x1 + part * (x2 - x1) - x, y1 + part * (y2 - y1) - y) < 2.5;
    });
  }
}
