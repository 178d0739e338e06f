/* The ranks: their groups, the outliers, and the times of a few that stand for the rest. */
import { button, html, note, refill, table } from "#page/ui/dom.js";
import { capitalised, count, percent, time } from "#page/ui/format.js";
import { reveal } from "#page/ui/frame.js";

/** @typedef {{ rank: number, role: string, text: string }} Line */

/** @type {(run: Run) => Line[]} */
function linesOf(run) {
  const { groups, outliers } = run.trace;
  const odd = outliers.map(({ rank, text }) => ({ rank, role: "Outlier", text }));
  const typical = groups
    .filter(
      (group) => group.rank_count > 1 || !odd.some(({ rank }) => rank === group.representative),
    )
    .map(({ representative, ranks, rank_count, text }) => ({
      rank: representative,
      role: `Stands for ${rank_count > ranks.length ? `${count(rank_count)} ranks` : run.nameRanks(ranks)}`,
      text,
    }));
  const selected = run.selection.ranks
    .filter((rank) => ![...odd, ...typical].some((line) => line.rank === rank))
    .map((rank) => ({ rank, role: "Selected", text: "" }));
  return [...typical, ...odd, ...selected];
}

/** @param {Run} run */
function showRanks(run) {
  /** @param {number} rank */
  function go(rank) {
    run.select({ ranks: [rank] });
    reveal("timeline");
  }
  /** @type {(isKnown: boolean, format: (rank: Run["ranks"][0]) => string) => (line: Line) => string} */
  const ifKnown = (isKnown, format) => (line) =>
    isKnown ? format(run.ranks[line.rank]) : "unknown";
  return table(
    linesOf(run),
    {
      Rank: ({ rank }) => button({}, () => go(rank), `Rank\u00a0${run.ranks[rank].number}`),
      "Why it is listed": ({ role, text }) =>
        html("div", { class: "prose" }, role, note(capitalised(text))),
    },
    {
      Works: ifKnown(run.knowsWork, ({ work }) => time(work)),
      Waits: ifKnown(run.knowsWaits, ({ waiting }) => time(waiting)),
      "Others wait for it": ifKnown(run.knowsWaits, ({ caused }) => time(caused)),
      "Of the critical path": ifKnown(run.knowsWaits, (it) => percent(it.critical / run.end || 0)),
    },
    ({ rank }) => run.selection.ranks.includes(rank),
  );
}

/** @param {Run} run */
export function ranksSection(run) {
  const { outliers, outlier_count } = run.trace;
  const element = html("div");
  run.followRanks(() => refill(element, showRanks(run)));
  const cut = ` Of ${count(outlier_count)} outliers, the first ${outliers.length} are listed.`;
  return {
    id: "ranks",
    title: "Ranks",
    about: `One rank for each group that behaves alike, and those that stand apart.${outlier_count > outliers.length ? cut : ""}`,
    content: [element],
  };
}
