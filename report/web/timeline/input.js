/* How the pointer, the keys and the buttons move about in a timeline, and what they show. */
import { firstAfter, spansNamed } from "#page/timeline/bands.js";
import { lineOf, ROW_HEIGHT } from "#page/timeline/draw.js";
import { bindKeys, button, div, note } from "#page/ui/dom.js";
import { bytes, clamp, count, period, time } from "#page/ui/format.js";
import { hideTip } from "#page/ui/tooltip.js";

const NANOSECOND_US = 0.001;
const HELP =
  "Drag, or scroll with Ctrl, to zoom; scroll with Shift to pan. Keys: + − 0 zoom, Shift with ← → pans, the arrows step through calls, Enter zooms to one, Space selects.";
const MESSAGE_HELP = " M and Shift with M step through a rank's messages.";

/** @type {(view: TimelineView, factor: number) => void} Centres the current call, if it is in sight. */
function zoom(view, factor) {
  const [first, last] = view.window;
  const { start = first, end = last } = view.current ?? {};
  const [from, to] = [Math.max(first, start), Math.min(last, end)];
  const middle = from <= to ? (from + to) / 2 : (first + last) / 2;
  const reach = (factor * (last - first)) / 2;
  hideTip();
  view.zoomTo(middle - reach, middle + reach);
}

/** @type {(view: TimelineView, factor: number, around: number) => void} */
function zoomAround(view, factor, around) {
  const [start, end] = view.window.map((time) => around + (time - around) * factor);
  hideTip();
  view.zoomTo(start, end);
}

/** @type {(view: TimelineView, windows: number) => void} */
function pan(view, windows) {
  const [start, end] = view.window;
  hideTip();
  view.zoomTo(start + windows * (end - start), end + windows * (end - start));
}

/** @type {(view: TimelineView, span: Stretch | undefined) => void} */
function zoomToSpan(view, span) {
  const margin = span ? (span.end - span.start) / 8 : 0;
  if (span) view.zoomTo(span.start - margin, span.end + margin);
}

/** @param {TimelineView} view */
const placesWithSpans = (view) =>
  [...view.places.values()].filter(({ row }) => row.depth || row.spans.length);

/** @type {(spans: Span[], time: number) => Span} The first that ends after it, or else the last. */
const spanFrom = (spans, time) => spans[Math.min(firstAfter(spans, time), spans.length - 1)];

/**
 * Where the keys start: on a selected rank, or else the first in sight, and on a selected region if
 * that is in sight there.
 * @type {(view: TimelineView) => TimelineView["cursor"]}
 */
function firstCursor(view) {
  const { ranks, regionName } = view.selected;
  const [start, end] = view.window;
  const all = placesWithSpans(view);
  const selected = all.filter(({ band }) => ranks?.includes(band.rank));
  const places = selected.length ? selected : all.filter(({ top }) => top > view.scrolled);
  for (const place of regionName ? places : []) {
    const span = spanFrom(spansNamed(place.row, regionName ?? ""), start);
    if (span?.end > start && span.start < end) return { place, span };
  }
  return places[0] && { place: places[0], span: spanFrom(places[0].row.spans, start) };
}

/** @type {(view: TimelineView, right: number, down: number) => TimelineView["cursor"]} */
function nextCursor(view, right, down) {
  if (!view.cursor) return firstCursor(view);
  const { place: from, span } = view.cursor;
  const places = placesWithSpans(view);
  const place = places[clamp(places.indexOf(from) + down, 0, places.length - 1)];
  const { spans } = place.row;
  if (down) return { place, span: spanFrom(spans, Math.max(span.start, view.window[0])) };
  return { place, span: spans[clamp(spans.indexOf(span) + right, 0, spans.length - 1)] };
}

/** @type {(view: TimelineView, right: number, down: number) => void} */
function step(view, right, down) {
  const next = nextCursor(view, right, down);
  if (!next) return;
  const { place, span } = next;
  view.moveCursor(place, span);
  const x = view.xAt(Math.max(span.start, view.window[0]));
  view.showTip(spanTip(span, place), x, place.top - view.scrolled + ROW_HEIGHT / 2);
}

/** @type {(view: TimelineView, by: 1 | -1) => void} Through those of the cursor's rank, as sent. */
function stepThroughMessages(view, by) {
  const cursor = view.cursor ?? firstCursor(view);
  if (!cursor) return;
  const { rows } = cursor.place.band;
  const own = view.messages
    .filter(({ from, to }) => rows.includes(from) || rows.includes(to))
    .sort((a, b) => a.sent - b.sent);
  const now = Math.max(cursor.span.start, view.window[0]);
  const coming = own.findIndex(({ received }) => received >= now);
  const index = cursor.message
    ? own.indexOf(cursor.message) + by
    : (coming < 0 ? own.length : coming) + Math.min(by, 0);
  const message = own[clamp(index, 0, own.length - 1)];
  if (!message) return;
  const sends = rows.includes(message.from);
  const place = view.places.get(sends ? message.from : message.to) ?? cursor.place;
  const span = spanFrom(place.row.spans, sends ? message.sent : message.received - NANOSECOND_US);
  view.moveCursor(place, span, message);
  const { x1, y1, x2, y2 } = lineOf(view, message);
  view.showTip(
    messageTip(message, view.places),
    clamp(sends ? x1 : x2, ...view.across),
    sends ? y1 : y2,
  );
}

/** @param {TimelineView} view */
function listenToKeys(view) {
  bindKeys(view.element, {
    "+": () => zoom(view, 0.5),
    "=": () => zoom(view, 0.5),
    "-": () => zoom(view, 2),
    0: () => view.zoomTo(0, view.end),
    "Shift+ArrowLeft": () => pan(view, -0.25),
    "Shift+ArrowRight": () => pan(view, 0.25),
    ArrowLeft: () => step(view, -1, 0),
    ArrowRight: () => step(view, 1, 0),
    ArrowUp: () => step(view, 0, -1),
    ArrowDown: () => step(view, 0, 1),
    m: () => stepThroughMessages(view, 1),
    M: () => stepThroughMessages(view, 1),
    "Shift+m": () => stepThroughMessages(view, -1),
    "Shift+M": () => stepThroughMessages(view, -1),
    Enter: () => zoomToSpan(view, view.current),
    " ": () => {
      if (view.cursor) view.onPick(view.cursor.place.band);
      if (view.cursor) view.onPickSpan(view.cursor.span);
    },
  });
}

/** @param {TimelineView} view */
function listenToPointer(view) {
  view.listen({
    describe(x, y) {
      const message = view.findMessage(x, y);
      const { place, span } = view.find(x, y);
      return message ? messageTip(message, view.places) : span && spanTip(span, place);
    },
    pick(x, y) {
      const { place, span } = view.find(x, y);
      if (span) view.moveCursor(place, span);
      if (span) view.onPickSpan(span);
      else if (place) view.onPick(place.band);
    },
    sweep: (start, end) => view.zoomTo(start, end),
  });
  view.element.ondblclick = (event) =>
    zoomToSpan(view, view.find(event.offsetX, event.offsetY).span);
  view.element.onwheel = (event) => {
    const { deltaX, deltaY } = event;
    if (event.ctrlKey || event.metaKey)
      zoomAround(view, 2 ** clamp(deltaY / 100, -1, 1), view.valueAt(event.offsetX));
    else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
      pan(view, (deltaX || deltaY) / view.width);
    else return;
    event.preventDefault();
  };
}

/** @type {(view: TimelineView, legend: HTMLElement) => Child[]} Makes the timeline answer too. */
export function withControls(view, legend) {
  listenToKeys(view);
  listenToPointer(view);
  const buttons = div(
    "buttons",
    view.readout,
    button({ "aria-label": "Zoom in" }, () => zoom(view, 0.5), "+"),
    button({ "aria-label": "Zoom out" }, () => zoom(view, 2), "−"),
    button({}, () => view.zoomTo(0, view.end), "Fit"),
  );
  return [
    div("controls", legend, buttons),
    view.scroller,
    note(HELP + (view.messages.length ? MESSAGE_HELP : "")),
  ];
}

/** @type {(span: Span, place: Place) => Tip} */
function spanTip({ start, end, region, calls, merged, wait }, { band, row }) {
  return {
    title: merged && calls > 1 ? `Short calls, merged: mostly ${region.name}` : region.name,
    facts: {
      Where: `${band.title}, ${row.lane.name}`,
      When: period(start, end),
      Takes: time(end - start),
      Calls: calls > 1 && count(calls),
      Waits: wait && `${time(wait.end - start)} for rank ${wait.number}`,
    },
  };
}

/** @type {(message: Message, places: Map<Row, Place>) => Tip} */
function messageTip({ from, to, sent, received, bytes: size }, places) {
  return {
    title: `Message of ${bytes(size)}`,
    facts: {
      From: places.get(from)?.band.title,
      To: places.get(to)?.band.title,
      When: period(sent, received),
      Takes: time(received - sent),
    },
  };
}
