/* The flame graph of a call tree, with the root on top. */
import { Drawing } from "#page/charts/plot.js";
import { colourOf } from "#page/timeline/colours.js";
import { childrenOf } from "#page/trace/tree.js";
import { html, svg, watchWidth } from "#page/ui/dom.js";
import { count, percent, sum, time } from "#page/ui/format.js";

/** @typedef {{ call: Call, left: number, width: number, depth: number }} Box */

const ROW_HEIGHT = 24;
const LETTER_WIDTH = 7;
const MOST_DEPTH = 40;

/**
 * The boxes of a call and of those below it that are wide enough to see.
 * @type {(box: Box) => Box[]}
 */
function boxesFrom(box) {
  if (box.width < 2 || box.depth > MOST_DEPTH) return [];
  const children = childrenOf(box.call);
  const whole = Math.max(box.call.total, sum(children.map((child) => child.total)));
  let left = box.left;
  const below = children.flatMap((call) => {
    const width = (box.width * call.total) / whole || 0;
    left += width;
    return boxesFrom({ call, left: left - width, width, depth: box.depth + 1 });
  });
  return [box, ...below];
}

/** @type {(box: Box, labels: Labels) => SVGElement} */
function shapeOf({ call, left, width, depth }, labels) {
  const fill = `var(--${depth ? colourOf(call.region) : "wait"})`;
  const letters = Math.floor((width - 10) / LETTER_WIDTH);
  return svg(
    "g",
    { class: "node", transform: `translate(${left} ${depth * ROW_HEIGHT + 1})` },
    svg("rect", { width: width - 1, height: ROW_HEIGHT - 2, rx: 2, fill }),
    letters > 2 && svg("text", { x: 6, y: 15 }, labels.shorten(call.region.name, letters)),
  );
}

export class Flame {
  #drawing = new Drawing("Flame graph");
  element = html("div", {}, this.#drawing.element);
  /** @type {Call[]} From the root to the call that is spread over the whole width. */
  #opened = [];

  /** @param {Labels} labels */
  constructor(labels) {
    this.labels = labels;
    watchWidth(this.element, () => this.open(this.#opened));
  }

  /** @param {Call[]} opened */
  open(opened) {
    this.#opened = opened;
    const width = this.element.clientWidth;
    const above = opened.map((call, depth) => ({ call, left: 0, width, depth }));
    const boxes = [...above.slice(0, -1), ...above.slice(-1).flatMap(boxesFrom)];
    this.#drawing.begin(width, ROW_HEIGHT * (1 + Math.max(0, ...boxes.map((box) => box.depth))));
    /** @type {Call[]} */
    let path = [];
    for (const box of boxes) {
      const { call } = box;
      const own = (path = [...path.slice(0, box.depth), call]);
      const facts = {
        Total: `${time(call.total)}, ${percent(call.total / opened[0].total || 0)}`,
        Self: time(call.self),
        Calls: box.depth > 0 && call.calls > 0 && count(call.calls),
      };
      const shape = shapeOf(box, this.labels);
      this.#drawing.addMark(shape, { title: call.region.name, facts }, () => this.open(own));
      if (call === opened.at(-1)) this.#drawing.goOnFrom(shape);
    }
  }
}
