/* A canvas that stays sharp and redraws itself, and what the views on one draw alike. */
import { MARGIN } from "#page/charts/plot.js";
import { scale } from "#page/charts/scale.js";
import { html, styled, watchWidth } from "#page/ui/dom.js";
import { cutToFit } from "#page/ui/labels.js";
import { colour } from "#page/ui/theme.js";
import { leaveTip, showTip } from "#page/ui/tooltip.js";

/** @typedef {CanvasRenderingContext2D} Pen */

const FONT = "12px Inter, system-ui, sans-serif";
const LEAST_DRAG = 5;

export class Surface {
  width = 0;
  height = 0;
  /** @type {[number, number] | undefined} The two ends of a drag that is under way. */
  drag;
  #pending = false;

  /**
   * @param {string} label What a screen reader calls it.
   * @param {Extent} window What its width stands for.
   * @param {(pen: Pen) => void} draw
   */
  constructor(label, window, draw) {
    this.element = html("canvas", { role: "application", "aria-label": label, tabindex: 0 });
    this.window = window;
    this.draw = draw;
    watchWidth(this.element, (width) => {
      this.width = width;
      this.#paint();
    });
    addEventListener("themechange", () => this.redraw());
  }

  /** @returns {Extent} */
  get across() {
    return [MARGIN.left, this.width - MARGIN.right];
  }

  get xAt() {
    return scale(this.window, this.across);
  }

  get valueAt() {
    return scale(this.across, this.window);
  }

  /** @param {number} height */
  resize(height) {
    this.height = height;
    styled(this.element, { height: `${height}px` });
    this.redraw();
  }

  redraw() {
    if (!this.#pending) requestAnimationFrame(() => this.#paint());
    this.#pending = true;
  }

  #paint() {
    this.#pending = false;
    const pen = this.element.getContext("2d");
    if (!pen || !this.width) return;
    this.element.width = Math.round(this.width * devicePixelRatio);
    this.element.height = Math.round(this.height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FONT;
    pen.textBaseline = "middle";
    this.draw(pen);
    if (!this.drag) return;
    pen.globalAlpha = 0.2;
    pen.fillStyle = colour("accent");
    pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], this.height);
  }

  /** @type {(tip: Tip | undefined, x: number, y: number) => void} At a point of the canvas. */
  showTip(tip, x, y) {
    const box = this.element.getBoundingClientRect();
    showTip(tip, box.left + x, box.top + y);
  }

  /**
   * @param {object} actions
   * @param {(x: number, y: number) => Tip | undefined} actions.describe
   * @param {(x: number, y: number) => void} actions.pick
   * @param {(start: number, end: number) => void} [actions.sweep] After a drag sideways.
   */
  listen({ describe, pick, sweep }) {
    const element = this.element;
    /** @type {number | undefined} */
    let pressed;
    element.onpointerleave = leaveTip;
    element.onpointerdown = (event) => {
      if (event.button) return;
      pressed = event.offsetX;
      element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (sweep && pressed !== undefined && (this.drag || Math.abs(x - pressed) >= LEAST_DRAG)) {
        this.drag = [Math.min(pressed, x), Math.max(pressed, x)];
        this.redraw();
      }
      this.showTip(this.drag ? undefined : describe(x, y), x, y);
    };
    element.onpointerup = ({ offsetX: x, offsetY: y }) => {
      if (this.drag) sweep?.(this.valueAt(this.drag[0]), this.valueAt(this.drag[1]));
      else if (pressed !== undefined) pick(x, y);
    };
    element.onlostpointercapture = () => {
      pressed = this.drag = undefined;
      this.redraw();
    };
  }
}

/**
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {{ ink?: string, align?: CanvasTextAlign, room?: number, labels?: Labels }} style
 *   Text is shortened to fit `room`, by `labels` if it is one of their names.
 */
export function write(
  pen,
  text,
  x,
  y,
  { ink = "muted", align = "left", room = Infinity, labels } = {},
) {
  /** @param {string} label */
  const fits = (label) => pen.measureText(label).width <= room;
  const shown = labels ? labels.fit(text, fits) : cutToFit(text, fits);
  pen.fillStyle = colour(ink);
  pen.textAlign = align;
  pen.fillText(shown, x, y);
}

/**
 * Writes the labels of a horizontal axis at the height `y`, and returns where its ticks are.
 * @param {Pen} pen
 * @param {Axis} axis
 * @param {(value: number) => number} x
 * @param {number} y
 * @param {number} clearTo A label that would reach further left is left out.
 */
export function writeTicks(pen, axis, x, y, clearTo = 0) {
  const ticks = axis.ticks((x(axis.extent[1]) - x(axis.extent[0])) / 90);
  for (const { value, label } of ticks)
    if (x(value) - pen.measureText(label).width / 2 > clearTo)
      write(pen, label, x(value), y, { align: "center" });
  return ticks.map(({ value }) => x(value));
}
