/* Draws the part of a timeline that is in sight. The work goes by pixels, not by spans. */
import { write, writeTicks } from "#page/charts/canvas.js";
import { MARGIN } from "#page/charts/plot.js";
import { timeAxis } from "#page/charts/scale.js";
import { firstAfter, selectedBy, spansNamed } from "#page/timeline/bands.js";
import { colourOf } from "#page/timeline/colours.js";
import { colour } from "#page/ui/theme.js";

/** @typedef {{ band: Band, row: Row, top: number }} Place */
/** @typedef {{ row: Row, time: number }} Mark Points to what is too short for a bar. */

export const [AXIS_HEIGHT, TITLE_HEIGHT, ROW_HEIGHT] = [24, 24, 21];
const BAR_HEIGHT = ROW_HEIGHT - 2;

/** @param {Band} band */
export const roomAbove = (band) => (band.isBrief ? 8 : TITLE_HEIGHT);

/**
 * Calls `paint` for each stretch that covers the middle of a pixel, and for one in each pixel that
 * has only stretches which do not.
 * @template {Stretch} Item
 * @param {Item[]} items
 * @param {TimelineView} view
 * @param {(item: Item, left: number, width: number, covers: boolean) => void} paint
 */
function eachInSight(items, view, paint) {
  const { across, xAt: x, valueAt: time } = view;
  const [first, last] = across;
  for (let pixel = first; pixel < last;) {
    const middle = time(pixel + 0.5);
    const covering = items[firstAfter(items, middle)];
    const item = covering?.start <= middle ? covering : items[firstAfter(items, time(pixel))];
    if (!item) return;
    const left = Math.max(pixel, Math.floor(x(item.start)));
    if (left >= last) return;
    pixel = Math.max(left + 1, Math.min(last, Math.round(x(item.end))));
    paint(item, left, pixel - left, x(item.start) <= pixel - 0.5 && x(item.end) >= left + 0.5);
  }
}

/** @type {(pen: Pen, view: TimelineView, row: Row, top: number) => void} */
function drawRow(pen, view, row, top) {
  const { lane, spans, path } = row;
  const [x, { regionName }, { labels }] = [view.xAt, view.selected, view];
  /** @type {(span: Span, left: number, width: number, isPale: boolean) => void} */
  function drawBar(span, left, width, isPale) {
    const drawn = width > 3 ? width - 1 : width;
    pen.globalAlpha = isPale ? 0.4 : 1;
    pen.fillStyle = colour(colourOf(span.region, lane.track));
    pen.fillRect(left, top, drawn, BAR_HEIGHT);
    const waited = span.wait ? Math.min(drawn, Math.round(x(span.wait.end) - left)) : 0;
    pen.fillStyle = colour("late");
    if (waited > 0) pen.fillRect(left, top, waited, BAR_HEIGHT);
    pen.globalAlpha = 1;
    if (width > 28)
      write(pen, span.region.name, left + 4, top + 9, { ink: "on-bar", room: width - 8, labels });
  }
  eachInSight(spans, view, (span, left, width, covers) => {
    if (selectedBy(span.region) !== regionName)
      drawBar(span, left, width, Boolean(regionName) || !covers);
  });
  // The selected ones come last, so that each shows however short it is.
  if (regionName)
    eachInSight(spansNamed(row, regionName), view, (span, left, width) =>
      drawBar(span, left, width, false),
    );
  pen.fillStyle = colour("ink");
  drawStretches(pen, view, path, top + BAR_HEIGHT - 2.5, 2.5);
}

/** @type {(pen: Pen, view: TimelineView, parts: Stretch[], top: number, height: number) => void} */
function drawStretches(pen, view, parts, top, height) {
  eachInSight(parts, view, (_, left, width) => pen.fillRect(left, top, width, height));
}

/**
 * The program's own code, which is wherever the row has no span.
 * @type {(pen: Pen, view: TimelineView, life: Stretch, row: Row, top: number) => void}
 */
function drawGaps(pen, view, life, row, top) {
  pen.fillStyle = colour(view.selected.hasGaps ? "compute" : "own");
  drawStretches(pen, view, [life], top, BAR_HEIGHT);
  if (!view.selected.hasGaps) return;
  eachInSight(row.spans, view, (_, left, width, covers) => {
    if (covers) pen.clearRect(left, top, width, BAR_HEIGHT);
  });
}

/** @type {(pen: Pen, view: TimelineView, band: Band, top: number) => void} */
function drawTitle(pen, view, band, top) {
  const isSelected = view.selected.ranks?.includes(band.rank);
  if (isSelected) {
    // A tint behind the bars would read as the code between calls.
    const above = roomAbove(band) - 4;
    const height = above + band.rows.length * ROW_HEIGHT + 1;
    pen.strokeStyle = pen.fillStyle = colour("accent");
    pen.lineWidth = 1;
    pen.strokeRect(0.5, top - above + 0.5, view.width - 1, height);
    pen.fillRect(0, top - above, 4, height);
  }
  pen.save();
  pen.font = `${band.isBrief ? 500 : 600} ${pen.font}`;
  const ink = isSelected ? "accent" : "ink";
  if (band.isBrief) write(pen, band.title, MARGIN.left - 8, top + 10, { ink, align: "right" });
  else write(pen, band.title, 8, top - 10, { ink, room: view.width - 8 });
  pen.restore();
}

/** @type {(view: TimelineView, message: Message) => Record<string, number>} Its two ends. */
export function lineOf({ places, xAt: x, scrolled }, { from, to, sent, received }) {
  const [y1, y2] = [from, to].map((row) => (places.get(row)?.top ?? 0) - scrolled + BAR_HEIGHT / 2);
  return { x1: x(sent), y1, x2: x(received), y2 };
}

/** @type {(pen: Pen, view: TimelineView) => void} */
function drawMessages(pen, view) {
  pen.strokeStyle = pen.fillStyle = colour("ink");
  const current = view.cursor?.message;
  for (const message of current ? [...view.arrows, current] : view.arrows) {
    pen.globalAlpha = message === current ? 1 : view.arrows.length > 24 ? 0.25 : 0.6;
    pen.lineWidth = message === current ? 2.5 : 1;
    const { x1, y1, x2, y2 } = lineOf(view, message);
    const angle = Math.atan2(y2 - y1, x2 - x1);
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x2, y2);
    for (const turn of [-0.4, 0.4])
      pen.lineTo(x2 - 7 * Math.cos(angle + turn), y2 - 7 * Math.sin(angle + turn));
    pen.fill();
  }
  pen.globalAlpha = 1;
}

/** @type {(pen: Pen, view: TimelineView) => void} */
function drawMarks(pen, { selected, places, window, xAt, scrolled }) {
  pen.fillStyle = colour("ink");
  for (const { row, time } of selected.marks ?? []) {
    if (time < window[0] || time > window[1]) continue;
    const [x, top] = [Math.round(xAt(time)), (places.get(row)?.top ?? 0) - scrolled];
    pen.fillRect(x - 1, top, 2, BAR_HEIGHT);
    pen.beginPath();
    pen.moveTo(x - 6, top - 4);
    pen.lineTo(x + 6, top - 4);
    pen.lineTo(x, top + 5);
    pen.fill();
  }
}

/** @type {(pen: Pen, view: TimelineView) => void} */
function drawCursor(pen, { cursor, xAt, width, scrolled }) {
  if (!cursor || cursor.message) return;
  const ends = [cursor.span.start, cursor.span.end].map(xAt);
  const [left, right] = [Math.max(ends[0], -9), Math.min(ends[1], width + 9)];
  pen.strokeStyle = colour("ink");
  pen.lineWidth = 2;
  pen.strokeRect(left, cursor.place.top - scrolled, right - left, BAR_HEIGHT);
}

/** @type {(pen: Pen, view: TimelineView) => void} */
function drawAxis(pen, { window, xAt, width, height }) {
  const axis = timeAxis("Time", window);
  pen.clearRect(0, 0, width, AXIS_HEIGHT);
  write(pen, axis.title, 4, 10);
  const ticks = writeTicks(pen, axis, xAt, 10, MARGIN.left - 8);
  pen.globalCompositeOperation = "destination-over";
  pen.fillStyle = colour("grid");
  for (const x of ticks) pen.fillRect(Math.round(x), AXIS_HEIGHT - 6, 1, height);
  pen.globalCompositeOperation = "source-over";
}

/** @type {(pen: Pen, view: TimelineView) => void} */
export function drawTimeline(pen, view) {
  const [left, right] = view.across;
  for (const { band, row, top } of view.places.values()) {
    const y = top - view.scrolled;
    if (y - TITLE_HEIGHT > view.height) break;
    if (row === band.rows[0] && y + band.rows.length * ROW_HEIGHT > 0)
      drawTitle(pen, view, band, y);
    if (y + ROW_HEIGHT < 0) continue;
    if (!row.depth && !band.isBrief)
      write(pen, row.lane.name, left - 8, y + 10, { align: "right", room: left - 10 });
    if (row === band.rows[0] && band.life) drawGaps(pen, view, band.life, row, y);
    drawRow(pen, view, row, y);
  }
  pen.save();
  pen.beginPath();
  pen.rect(left, 0, right - left, view.height);
  pen.clip();
  drawMessages(pen, view);
  drawCursor(pen, view);
  pen.restore();
  drawMarks(pen, view);
  drawAxis(pen, view);
}
