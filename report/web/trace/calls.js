/* Where the time goes: a flame graph above a call tree, both for what is selected. */
import { colourOf, legendOfColours } from "#page/timeline/colours.js";
import { Flame } from "#page/trace/flame.js";
import { childrenOf, partTree, wholeTree } from "#page/trace/tree.js";
import { button, div, html, meter, refill, styled, swatch, table } from "#page/ui/dom.js";
import { capitalised, count, counted, percent, period, time } from "#page/ui/format.js";

/** @typedef {{ call: Call, depth: number }} Line */

const OPEN_FROM_SHARE = 0.02;
const MOST_CHILDREN = 200;

/** @type {(run: Run, root: Call) => HTMLElement} */
function showTree(run, root) {
  const element = html("div");
  /** @type {Map<Call, boolean>} */
  const toggled = new Map();
  /** @param {Call} call */
  const isOpen = (call) =>
    toggled.get(call) ?? childrenOf(call)[0]?.total >= OPEN_FROM_SHARE * root.total;
  /** @type {(parent: Call, depth: number) => Line[]} */
  const linesBelow = (parent, depth) =>
    childrenOf(parent)
      .slice(0, MOST_CHILDREN)
      .flatMap((call) => [{ call, depth }, ...(isOpen(call) ? linesBelow(call, depth + 1) : [])]);

  /** @param {Line} line */
  function nameOf({ call, depth }) {
    const toggle = () => {
      toggled.set(call, !isOpen(call));
      draw(call);
    };
    const label = `Calls of ${call.region.name}`;
    const attributes = { class: "plain", "aria-expanded": isOpen(call), "aria-label": label };
    const pick = () =>
      run.select({ region: run.selection.region === call.region ? undefined : call.region });
    const cell = div(
      "branch",
      call.children.size ? button(attributes, toggle, isOpen(call) ? "▾" : "▸") : html("span"),
      button({ class: "plain" }, pick, swatch(colourOf(call.region)), call.region.name),
    );
    return styled(cell, { paddingLeft: `${16 * Math.min(depth, 20)}px` });
  }

  /** @type {Record<string, (line: Line) => Child>} */
  const figures = {
    Calls: ({ call }) => (call.calls ? count(call.calls) : ""),
    Self: ({ call }) => time(call.self),
    Total: ({ call }) => time(call.total),
    Share: ({ call }) => percent(call.total / root.total || 0),
    "": ({ call }) => meter(call.total / root.total),
  };

  /** @param {Call} [focused] Keeps the keyboard's focus, and the table its place. */
  function draw(focused) {
    const lines = linesBelow(root, 0);
    const scrolled = element.firstElementChild?.scrollTop ?? 0;
    element.replaceChildren(table(lines, { Region: nameOf }, figures));
    if (!focused) return;
    element.firstElementChild?.scrollTo(0, scrolled);
    const index = lines.findIndex(({ call }) => call === focused);
    element.querySelectorAll(".branch")[index].querySelector("button")?.focus();
  }
  draw();
  return element;
}

/** @param {Run} run */
function treeOfSelection(run) {
  const { ranks, window } = run.selection;
  const bands = run.bands.filter(({ rank }) => !ranks.length || ranks.includes(rank));
  if (!bands.length || (!ranks.length && !window)) {
    const { calls_omitted } = run.trace;
    const omitted = calls_omitted ? `, without the ${counted(calls_omitted, "smallest path")}` : "";
    return { root: wholeTree(run.trace), scope: `All ranks, the whole run${omitted}` };
  }
  const some =
    bands.length < run.ranks.length ? `the timeline's ${count(bands.length)} ranks` : "all ranks";
  const who = ranks.length ? run.nameRanks(bands.map(({ rank }) => rank)) : some;
  const rough = bands.some(({ rows }) => rows[0].lane.merged)
    ? " (roughly: short calls are merged)"
    : "";
  return {
    root: partTree(run.trace, bands, window ?? [0, run.end]),
    scope: `${capitalised(who)}, ${window ? period(...window) : "the whole run"}${rough}`,
  };
}

/** @param {Run} run */
export function callsSection(run) {
  const [title, flame, tree] = [html("h3"), new Flame(run.labels), html("div")];
  run.followRanksAndTime(() => {
    const { root, scope } = treeOfSelection(run);
    title.textContent = scope;
    flame.open([root]);
    refill(tree, showTree(run, root));
  });
  const legend = legendOfColours(new Set(run.trace.timeline.regions.map((one) => colourOf(one))));
  return {
    id: "calls",
    title: "Calls",
    about:
      "Where the time goes, summed over the ranks. Click a box to spread it out, or a name to find it in the timeline.",
    content: [div("controls", title, legend), flame.element, tree],
  };
}
