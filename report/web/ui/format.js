/* Numbers as people read them, with their units. */

/** @typedef {[size: number, name: string]} Unit */

/** @type {Unit[]} */
const TIME_UNITS = [
  [1e-3, "ns"],
  [1, "µs"],
  [1e3, "ms"],
  [1e6, "s"],
];
/** @type {Unit[]} */
const SIZE_UNITS = [
  [1, "B"],
  [1e3, "kB"],
  [1e6, "MB"],
  [1e9, "GB"],
  [1e12, "TB"],
];

/** Times are kept in whole nanoseconds. */
const FINEST_US = 0.0005;

/** @type {(units: Unit[], value: number) => Unit} */
const unitFor = (units, value) => units.findLast(([size]) => Math.abs(value) >= size) ?? units[0];

/** @param {number} us */
export const timeUnit = (us) => unitFor(TIME_UNITS, us || 1);

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en-US");

/** @type {(value: number, digits?: number) => string} */
export const figure = (value, digits = 3) =>
  Math.abs(value) >= 10 ** digits ? count(value) : String(Number(value.toPrecision(digits)));

/** @type {(us: number, digits?: number) => string} */
export function time(us, digits = 3) {
  if (Math.abs(us) < FINEST_US) return "0\u00a0µs";
  const [size, name] = timeUnit(us);
  const value = us / size;
  const isWhole = Math.abs(value) >= 10 ** digits - 0.5;
  return `${isWhole ? count(value) : value.toPrecision(digits)}\u00a0${name}`;
}

/** @type {(value: number, unit: Unit) => string} */
const inUnit = (value, [size, name]) => `${figure(value / size)}\u00a0${name}`;

/** @param {number} us */
export const roundTime = (us) => inUnit(us, timeUnit(us));

/**
 * A stretch of time, with as many digits as tell its ends apart, or one time if they are the same.
 * @type {(start: number, end: number) => string}
 */
export function period(start, end) {
  if (!(end - start >= FINEST_US)) return time(end, 4);
  const [size, name] = timeUnit(end);
  const places = Math.ceil(1 - Math.log10((end - start) / size));
  const ends = [start, end].map((us) => (us / size).toFixed(clamp(places, 0, 10)));
  return `${ends.join("–")}\u00a0${name}`;
}

/** @param {number} value */
export const bytes = (value) => inUnit(value, unitFor(SIZE_UNITS, value));

/** @param {number} fraction */
export const percent = (fraction) =>
  `${(100 * fraction).toFixed(Math.abs(fraction) < 0.0995 && Math.abs(fraction) >= 0.0005 ? 1 : 0)}%`;

/** @param {number} fraction */
export const change = (fraction) => (fraction < 0 ? "−" : "+") + percent(Math.abs(fraction));

/** @type {(amount: number, noun: string) => string} */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {string} text Stays as it is if it begins with a path or a name rather than a word. */
export const capitalised = (text) =>
  /^\S*[/._]\S/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {(separator: string, ...parts: unknown[]) => string} Leaves out the parts that are false. */
export const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {number[]} values At least one. */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
