/* Builds elements, and the small parts that several views use. Strings only ever become text nodes
 * and attribute values, never markup. */
import { clamp } from "#page/ui/format.js";

/** @typedef {Node | string | false | undefined} Child Those that are false or absent are left out. */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
export const div = (className, ...children) => html("div", { class: className }, ...children);

/** @param {Child} text */
export const note = (text) => html("p", { class: "small" }, text);

/**
 * The page's security policy forbids style attributes, but not this.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @type {(attributes: Attributes, press: () => void, ...children: Child[]) => HTMLElement} */
export function button(attributes, press, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", press);
  return element;
}

/**
 * Binds keys by their names, such as "Enter" and "Shift+ArrowLeft".
 * @param {GlobalEventHandlers} element
 * @param {Record<string, () => void>} actions
 */
export function bindKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

/**
 * Replaces what an element holds. If the keyboard's focus was on a button in it, it goes to the new
 * button with the same words, or else to the first.
 * @type {(element: HTMLElement, child: HTMLElement) => void}
 */
export function refill(element, child) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren(child);
  if (!focused) return;
  const buttons = [...element.querySelectorAll("button")];
  const same = buttons.find(({ textContent }) => textContent === focused.textContent);
  element.tabIndex = -1;
  (same ?? buttons[0] ?? element).focus({ preventScroll: true });
}

/**
 * Calls `draw` when the element gets its width, and whenever that changes.
 * @param {Element} element
 * @param {(width: number) => void} draw
 */
export function watchWidth(element, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    // Drawing changes heights, which an observer's own call must not do.
    if (width) requestAnimationFrame(() => draw(width));
  }).observe(element);
}

/** @type {(colour: string, shape?: string) => HTMLElement} */
export const swatch = (colour, shape = "") =>
  styled(html("span", { class: `swatch ${shape}` }), { background: `var(--${colour})` });

/** @param {{ label: string, colour: string, shape?: string }[]} entries */
export function legend(entries) {
  const items = entries.map(({ label, colour, shape }) =>
    html("span", {}, swatch(colour, shape), label),
  );
  return div("legend small", ...items);
}

/** @param {number} fraction */
export function meter(fraction) {
  const filled = styled(html("span"), { width: `${100 * clamp(fraction, 0, 1)}%` });
  return html("span", { class: "meter" }, filled);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child>} words The first columns, by their titles.
 * @param {Record<string, (row: Row) => Child>} numbers The others, which are aligned on the right.
 * @param {(row: Row) => boolean} [isChosen]
 */
export function table(rows, words, numbers, isChosen) {
  const columns = Object.entries({ ...words, ...numbers });
  /** @param {string} title */
  const align = (title) => ({ class: title in numbers ? "number" : "" });
  const head = html("tr", {}, ...columns.map(([title]) => html("th", align(title), title)));
  const body = rows.map((row) => {
    const cells = columns.map(([title, cell]) => html("td", align(title), cell(row)));
    return html("tr", { class: isChosen?.(row) ? "chosen" : "" }, ...cells);
  });
  return div("scroll", html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)));
}

/**
 * Buttons of which one is down. The first is chosen at once.
 * @template {{ label: string }} Option
 * @param {Option[]} options
 * @param {(option: Option) => void} choose
 */
export function choice(options, choose) {
  const buttons = options.map(({ label }, index) => button({}, () => press(index), label));
  /** @param {number} index */
  function press(index) {
    buttons.forEach((other, at) => other.setAttribute("aria-pressed", String(at === index)));
    choose(options[index]);
  }
  press(0);
  return div("buttons", ...buttons);
}
