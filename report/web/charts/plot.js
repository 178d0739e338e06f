/* Drawings in SVG whose marks can be pointed at, stepped through with the arrow keys, and picked;
 * and a chart of that kind with two axes, as wide as its place on the page. */
import { scale } from "#page/charts/scale.js";
import { bindKeys, html, styled, svg, watchWidth } from "#page/ui/dom.js";
import { clamp } from "#page/ui/format.js";
import { hideTip, leaveTip, showTip } from "#page/ui/tooltip.js";

/**
 * @typedef {object} Area
 * @property {Drawing} drawing
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {number} left
 * @property {number} right
 * @property {number} top
 * @property {number} bottom
 */
/** @typedef {{ label: string, height: number, x: Axis, y: Axis, draw: (area: Area) => void }} Plot */

/** The charts of a page start at the same place, so that those of time line up. */
export const MARGIN = { left: 76, right: 16, top: 28, bottom: 42 };
export const CENTRED = { "text-anchor": "middle" };

/** @type {(area: Area, plot: Plot) => void} */
function drawAxes({ drawing, x, y, left, right, top, bottom }, plot) {
  for (const { value, label } of plot.y.ticks((bottom - top) / 36)) {
    drawing.add("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) });
    drawing.add("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, label);
  }
  for (const { value, label } of plot.x.ticks((right - left) / 72)) {
    drawing.add("line", { class: "axis", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 5 });
    drawing.add("text", { x: x(value), y: bottom + 18, ...CENTRED }, label);
  }
  drawing.add("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom });
  drawing.add("text", { x: (left + right) / 2, y: bottom + 37, ...CENTRED }, plot.x.title);
  drawing.add("text", { x: 0, y: 12 }, plot.y.title);
}

/** @param {Plot} plot */
export function showPlot(plot) {
  const drawing = new Drawing(plot.label);
  const element = styled(html("div", {}, drawing.element), { height: `${plot.height}px` });
  watchWidth(element, (width) => {
    const { left, top } = MARGIN;
    const right = width - MARGIN.right;
    const bottom = plot.height - MARGIN.bottom;
    const x = scale(plot.x.extent, [left, right], plot.x.log);
    const y = scale(plot.y.extent, [bottom, top], plot.y.log);
    const area = { drawing, x, y, left, right, top, bottom };
    drawing.begin(width, plot.height);
    drawAxes(area, plot);
    plot.draw(area);
  });
  return element;
}

/** @type {(index: number) => string} */
export const seriesColour = (index) => `series-${index % 6}`;

export class Drawing {
  /** @type {{ shape: SVGElement, tip: Tip, pick?: () => void }[]} */
  #marks = [];
  #current = -1;

  /** @param {string} label What a screen reader calls it. */
  constructor(label) {
    this.element = svg("svg", { role: "application", "aria-label": label, tabindex: 0, height: 0 });
    const back = () => this.#stepTo(this.#current - 1);
    const on = () => this.#stepTo(this.#current + 1);
    bindKeys(this.element, {
      ArrowLeft: back,
      ArrowUp: back,
      ArrowRight: on,
      ArrowDown: on,
      Home: () => this.#stepTo(0),
      End: () => this.#stepTo(Infinity),
      Enter: () => this.#marks[this.#current]?.pick?.(),
    });
    this.element.onblur = () => this.#marks[this.#current]?.shape.classList.remove("current");
  }

  /** @type {(width: number, height: number) => void} Empties it. */
  begin(width, height) {
    this.element.setAttribute("width", String(width));
    this.element.setAttribute("height", String(height));
    this.element.replaceChildren();
    this.#marks = [];
  }

  /** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, text?: string) => void} */
  add(tag, attributes, text) {
    this.element.append(svg(tag, attributes, text));
  }

  /** @type {(shape: SVGElement, tip: Tip, pick?: () => void) => void} */
  addMark(shape, tip, pick) {
    shape.classList.add("mark");
    shape.classList.toggle("pickable", pick !== undefined);
    shape.onpointermove = (event) => showTip(tip, event.clientX, event.clientY);
    shape.onpointerleave = leaveTip;
    shape.onclick = () => {
      hideTip();
      pick?.();
    };
    this.#marks.push({ shape, tip, pick });
    this.element.append(shape);
  }

  /** @param {SVGElement} shape The mark from which the arrow keys go on. */
  goOnFrom(shape) {
    this.#marks[this.#current]?.shape.classList.remove("current");
    this.#current = this.#marks.findIndex((mark) => mark.shape === shape);
    shape.classList.toggle("current", this.element.matches(":focus-visible"));
  }

  /** @param {number} index */
  #stepTo(index) {
    this.#marks[this.#current]?.shape.classList.remove("current");
    this.#current = clamp(index, 0, this.#marks.length - 1);
    const mark = this.#marks[this.#current];
    if (!mark) return;
    mark.shape.classList.add("current");
    mark.shape.scrollIntoView({ block: "nearest", inline: "nearest" });
    const box = mark.shape.getBoundingClientRect();
    showTip(mark.tip, box.right, box.top + box.height / 2);
  }
}
