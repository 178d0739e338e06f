/* A grid of coloured cells on a canvas, with a cursor that the arrow keys move. */
import { Surface, write, writeTicks } from "#page/charts/canvas.js";
import { MARGIN } from "#page/charts/plot.js";
import { scale } from "#page/charts/scale.js";
import { bindKeys, div, html, styled } from "#page/ui/dom.js";
import { clamp } from "#page/ui/format.js";
import { colour } from "#page/ui/theme.js";

/**
 * @typedef {object} Cells
 * @property {string} label
 * @property {number} height
 * @property {Axis} x
 * @property {Axis} y Runs downwards.
 * @property {number} columns
 * @property {number} rows
 * @property {() => { values: Float32Array, ramp: string[] }} paint Row by row, from 0 to 1 or NaN.
 * @property {(column: number, row: number) => Tip} describe
 * @property {(column: number, row: number) => void} pick
 * @property {(start: number, end: number) => void} [sweep] After a drag along the x axis, or
 *   Space at both of its ends.
 * @property {() => { x?: Extent, ys: number[] }} marked What is selected, in the axes' terms.
 */

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {(ramp: string[], ends: string[]) => HTMLElement} */
export function rampLegend(ramp, [low, high]) {
  const background = `linear-gradient(90deg, ${ramp.map((name) => `var(--${name})`).join()})`;
  const bar = styled(html("span", { class: "swatch ramp" }), { background });
  return div("small", low, bar, high);
}

/** @param {Cells} cells */
function imageOf({ columns, rows, paint }) {
  const { values, ramp } = paint();
  const stops = ramp.map((name) =>
    [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16)),
  );
  const image = new ImageData(columns, rows);
  values.forEach((value, cell) => {
    if (Number.isNaN(value)) return;
    const place = clamp(value, 0, 0.9999) * (stops.length - 1);
    const [from, to] = [stops[Math.floor(place)], stops[Math.floor(place) + 1]];
    for (let part = 0; part < 3; part++)
      image.data[4 * cell + part] = from[part] + (to[part] - from[part]) * (place % 1);
    image.data[4 * cell + 3] = 255;
  });
  const canvas = html("canvas", { width: columns, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

export class Grid extends Surface {
  /** @type {[column: number, row: number]} */
  #cursor = [0, 0];
  /** @type {number | undefined} The column at which Space began a stretch. */
  #anchor;

  /** @param {Cells} cells */
  constructor(cells) {
    super(cells.label, cells.x.extent, (pen) => this.#draw(pen));
    this.cells = cells;
    /** @type {Extent} */
    this.down = [MARGIN.top, MARGIN.top + cells.height];
    this.resize(this.down[1] + MARGIN.bottom);
    this.listen({
      describe: (x, y) => (this.#point(x, y) ? cells.describe(...this.#cursor) : undefined),
      pick: (x, y) => this.#point(x, y) && cells.pick(...this.#cursor),
      sweep: cells.sweep,
    });
    bindKeys(this.element, {
      Enter: () => cells.pick(...this.#cursor),
      Home: () => this.#move(-Infinity, 0),
      End: () => this.#move(Infinity, 0),
    });
    if (cells.sweep) bindKeys(this.element, { " ": () => this.#markEnd() });
    for (const [key, [right, down]] of Object.entries(ARROWS))
      bindKeys(this.element, {
        [key]: () => this.#move(right, down),
        [`Shift+${key}`]: () => this.#move(16 * right, 16 * down),
      });
    this.element.onfocus = () => this.redraw();
    this.element.onblur = () => this.followSelection();
  }

  /** Redraws, with the cursor moved into what is selected. */
  followSelection() {
    const { x, y, columns, rows, marked } = this.cells;
    const { x: stretch, ys } = marked();
    let [column, row] = this.#cursor;
    const selected = ys.map((value) => Math.floor(scale(y.extent, [0, rows])(value)));
    if (selected.length && !selected.includes(row)) row = selected[0];
    const [first, end] = (stretch ?? x.extent).map(scale(x.extent, [0, columns]));
    if (column + 1 <= first || column >= end) column = Math.min(Math.round(first), columns - 1);
    this.#cursor = [column, row];
    this.#anchor = undefined;
    this.redraw();
  }

  /** The columns from the anchor to the cursor, as the edges of the first and the last. */
  #sweptColumns() {
    const ends = [this.#cursor[0], this.#anchor ?? this.#cursor[0]];
    return [Math.min(...ends), Math.max(...ends) + 1];
  }

  #markEnd() {
    const { columns, x, sweep } = this.cells;
    const [start, end] = this.#sweptColumns().map(scale([0, columns], x.extent));
    this.#anchor = this.#anchor === undefined ? this.#cursor[0] : undefined;
    if (this.#anchor === undefined) sweep?.(start, end);
    this.redraw();
  }

  /** @type {(x: number, y: number) => boolean} Puts the cursor there, if there is a cell. */
  #point(x, y) {
    const { columns, rows } = this.cells;
    const column = Math.floor(scale(this.across, [0, columns])(x));
    const row = Math.floor(scale(this.down, [0, rows])(y));
    const inside = column >= 0 && column < columns && row >= 0 && row < rows;
    if (inside) this.#cursor = [column, row];
    return inside;
  }

  /** @type {(right: number, down: number) => void} */
  #move(right, down) {
    const { columns, rows, describe } = this.cells;
    this.#cursor = [
      clamp(this.#cursor[0] + right, 0, columns - 1),
      clamp(this.#cursor[1] + down, 0, rows - 1),
    ];
    const [[, x], [, y]] = this.#cursorBox();
    this.showTip(describe(...this.#cursor), x, y);
    this.redraw();
  }

  #cursorBox() {
    const [column, row] = this.#cursor;
    return [
      [column, column + 1].map(scale([0, this.cells.columns], this.across)),
      [row, row + 1].map(scale([0, this.cells.rows], this.down)),
    ];
  }

  /** @param {Pen} pen */
  #draw(pen) {
    const { cells } = this;
    const [[left, right], [top, bottom]] = [this.across, this.down];
    const [x, y] = [this.xAt, scale(cells.y.extent, this.down)];
    pen.imageSmoothingEnabled = false;
    pen.drawImage(imageOf(cells), left, top, right - left, bottom - top);
    writeTicks(pen, cells.x, x, bottom + 14);
    write(pen, cells.x.title, (left + right) / 2, bottom + 33, { align: "center" });
    write(pen, cells.y.title, 0, 8);
    for (const { value, label } of cells.y.ticks(cells.height / 20))
      write(pen, label, left - 8, y(value), { align: "right" });

    const marked = cells.marked();
    if (marked.x) outline(pen, marked.x.map(x), this.down);
    for (const value of marked.ys) outline(pen, this.across, [y(value - 0.5), y(value + 0.5)]);
    const [across, down] = this.#cursorBox();
    if (this.element.matches(":focus-visible")) outline(pen, across, down);
    if (this.#anchor === undefined) return;
    pen.setLineDash([4, 3]);
    outline(pen, this.#sweptColumns().map(scale([0, cells.columns], this.across)), this.down);
  }
}

/** @type {(pen: Pen, across: number[], down: number[]) => void} */
function outline(pen, [left, right], [top, bottom]) {
  pen.strokeStyle = colour("ink");
  pen.lineWidth = 1.25;
  // A thin row must stay visible inside its outline.
  const [x, y] = [right - left, bottom - top].map((size) => (size < 8 ? 3.5 : 1));
  pen.strokeRect(left - x, top - y, right - left + 2 * x, bottom - top + 2 * y);
}
