/* The design rules that lead to each class. */
import { seriesColour } from "#page/charts/plot.js";
import { div, html, note, swatch } from "#page/ui/dom.js";
import { counted, percent, period } from "#page/ui/format.js";

/** @param {number} fraction */
const atLeast = (fraction) => `${Math.floor(100 * fraction + 1e-9)}%`;

/** @param {Rule["conditions"][0]} condition */
function showCondition({ text, cost }) {
  const worth =
    cost !== null && ` · breaking this ${cost < 0 ? "saves" : "costs"} ${percent(Math.abs(cost))}`;
  return html("li", {}, text, html("span", { class: "small" }, worth));
}

/** @type {(rule: Rule, index: number) => HTMLElement} */
function showRule({ conditions, precision, tried }, index) {
  const holds =
    precision !== null && `Holds for ${atLeast(precision)} of ${counted(tried, "fresh schedule")}.`;
  const list = html("ul", {}, ...conditions.map(showCondition));
  return div("rule", index > 0 && note("Or:"), list, note(holds));
}

/** @returns {Section} */
function missingRules() {
  const command = html("code", {}, "rehearse rules FOLDER");
  const rest = " on this search's results folder. That adds them to the folder's report.html.";
  return {
    id: "rules",
    title: "Rules",
    about: "What makes a schedule fast or slow, to apply by hand.",
    content: [html("p", {}, "No rules have been derived yet. To get them, run ", command, rest)],
  };
}

/** @param {Tuning} tuning */
export function rulesSection({ rules, search }) {
  if (!rules) return search && missingRules();
  const classes = [];
  const unexplained = [];
  for (const [index, { name, from_us, to_us }] of rules.classes.entries()) {
    const title = html("h3", {}, swatch(seriesColour(index)), `${name}, ${period(from_us, to_us)}`);
    const own = rules.rules.filter((rule) => rule.class === index).map(showRule);
    if (own.length) classes.push(html("div", {}, title, ...own));
    else unexplained.push(name);
  }
  const rest = unexplained.length > 0 && note(`No short rule leads to: ${unexplained.join(", ")}.`);
  const accuracy =
    rules.rules.length && rules.accuracy !== null
      ? ` The tree behind them tells the class of ${atLeast(rules.accuracy)} of fresh schedules.`
      : "";
  return {
    id: "rules",
    title: "Rules",
    about: `What puts a schedule in each class, to apply by hand.${accuracy}`,
    content: classes.length ? [div("columns", ...classes), rest] : [html("p", {}, rules.summary)],
  };
}
