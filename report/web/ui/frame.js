/* The frame that both kinds of report share: the bar, headline, sections and selection. */
import { bindKeys, button, div, html } from "#page/ui/dom.js";
import { themeButton } from "#page/ui/theme.js";

/** @typedef {{ id: string, title: string, about: string, content: Child[] }} Section */
/** @typedef {{ name: string, value: string, detail?: string }} Figure */
/**
 * @typedef {object} Headline
 * @property {string} subject
 * @property {string} title
 * @property {string} [detail]
 * @property {string[]} notices What the reader must know before trusting the rest.
 * @property {(Figure | false | undefined)[]} figures Those that are false or absent are left out.
 * @property {Child} [footnote] Below the figures.
 */

/** @param {Figure} figure */
function showFigure({ name, value, detail }) {
  const parts = [html("dd", { class: "value" }, value), html("dd", { class: "small" }, detail)];
  return html("div", {}, html("dt", { class: "small" }, name), ...parts);
}

/** @param {Headline} headline */
function showHeadline({ subject, title, detail, notices, figures, footnote }) {
  return div(
    "headline",
    html("p", { class: "muted" }, subject),
    html("h1", {}, title),
    html("p", { class: "muted" }, detail),
    ...notices.map((notice) => html("p", { class: "notice" }, notice)),
    html("dl", { class: "figures" }, ...figures.map((one) => one && showFigure(one))),
    footnote,
  );
}

/** @param {Section} section */
function showSection({ id, title, about, content }) {
  const heading = [html("h2", {}, title), html("p", { class: "muted" }, about)];
  const attributes = { id, "aria-label": title, tabindex: -1 };
  return html("section", attributes, ...heading, div("stack card", ...content));
}

/**
 * @param {Headline} headline
 * @param {Child} status Stays in sight, in the bar.
 * @param {(Section | undefined)[]} sections Those that there are no data for are undefined.
 */
export function showFrame(headline, status, sections) {
  const present = sections.filter((section) => section !== undefined);
  const links = present.map(({ id, title }) => html("a", { href: `#${id}` }, title));
  const bar = [html("strong", {}, "Rehearse"), html("nav", {}, ...links), status, themeButton()];
  document.title = `${headline.subject} · Rehearse`;
  const header = html("header", { class: "bar" }, html("div", {}, ...bar));
  // The bar wraps in a narrow window, and what is scrolled to must stay clear of it.
  new ResizeObserver(() =>
    document.documentElement.style.setProperty("--bar-height", `${header.offsetHeight}px`),
  ).observe(header);
  document.body.prepend(
    header,
    html("main", {}, showHeadline(headline), ...present.map(showSection)),
  );
}

/**
 * Scrolls to a section, and takes the keyboard's focus along to its chart.
 * @param {string} id
 */
export function reveal(id) {
  const section = document.getElementById(id);
  /** @type {HTMLElement | null | undefined} */
  const chart = section?.querySelector("[role=application]");
  section?.scrollIntoView();
  (chart ?? section)?.focus({ preventScroll: true });
}

/** How many letters of a name the bar has room for. */
export const LETTERS_IN_BAR = 28;

/**
 * Holds what is selected in a page, for the views that follow it.
 * @template {object} State
 */
export class Selector {
  /** @type {((before: State) => void)[]} */
  #listeners = [];

  /**
   * @param {State} nothing The selection at first, and after Escape.
   * @param {(selection: State) => string} nameOf
   */
  constructor(nothing, nameOf) {
    const clear = () => this.select(nothing);
    const title = "Clear the selection (Escape)";
    this.selection = nothing;
    this.clearButton = button({ class: "selection", title, hidden: true }, clear);
    bindKeys(document, { Escape: clear });
    this.watch(() => {
      // A button that is hidden cannot keep the focus.
      if (!nameOf(this.selection) && document.activeElement === this.clearButton)
        /** @type {HTMLElement | null} */ (document.querySelector(".bar a:last-child"))?.focus();
      this.clearButton.textContent = `✕ ${nameOf(this.selection)}`;
      this.clearButton.hidden = !nameOf(this.selection);
    });
  }

  /** @param {Partial<State>} change */
  select(change) {
    const before = this.selection;
    this.selection = { ...before, ...change };
    for (const listener of this.#listeners) listener(before);
  }

  /** @param {(before: State) => void} listener */
  watch(listener) {
    this.#listeners.push(listener);
  }
}
