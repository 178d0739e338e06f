/* The page of a trace. In that of tests/trace/synthetic.c on 9 ranks, rank 3 takes 1,200 us for the
 * region that takes the others 800, and of the 50 steps those from 30 to 34 take 1,600 us more. */
import assert from "node:assert/strict";
import { statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertNear,
  assertUnharmed,
  brokenWords,
  BROWSER,
  drawn,
  focused,
  hiddenLinks,
  HOSTILE,
  inNarrowWindow,
  picture,
  pointAt,
  press,
  rehearse,
  scratch,
  shown,
  synthesise,
  textOf,
  tipAfter,
  visit,
} from "./support.js";

const TIMELINE = "#timeline canvas";

const RUN_US = 50 * 1380 + 5 * 1600;

const SMALL = {
  async "leads with the planted cause, and shows users' names as text"(page) {
    assert.match(await textOf(page, "h1"), /slow work on rank 3$/);
    assert.ok((await textOf(page, "#findings li")).includes(HOSTILE));
    assert.ok((await textOf(page, "#calls table")).includes(`${HOSTILE} 450 `));
    assert.ok((await page.title()).startsWith("<img src=x> é · "));
    assert.doesNotMatch(await textOf(page, ".headline"), /Summarised/);
    await assertUnharmed(page);
  },

  async "a finding takes the other views to its rank, or to its time"(page) {
    const before = [await picture(page, "#overview canvas"), await picture(page, TIMELINE)];
    await page.locator("#findings button").first().click();
    await page.locator("#calls h3", { hasText: "Rank 3," }).waitFor();
    assert.match(await textOf(page, "#ranks tr.chosen"), /^Rank 3 Outlier/);
    assert.equal(await page.locator("#messages tbody tr").count(), 4);
    assert.notEqual(await picture(page, "#overview canvas"), before[0]);
    assert.notEqual(await picture(page, TIMELINE), before[1]);
    await page.locator("#findings button", { hasText: "phase" }).click();
    const [start, end] = await shown(page);
    assertNear(start, 30 * 1380, 0.04);
    assertNear(end - start, 5 * 2980, 0.1);
  },

  async "zooms by dragging, by the wheel and by keys"(page) {
    await page.mouse.move(...(await pointAt(page, TIMELINE, 0.25, 100)));
    await page.mouse.down();
    await page.mouse.move(...(await pointAt(page, TIMELINE, 0.5, 100)), { steps: 2 });
    await page.mouse.up();
    assertNear((await shown(page))[0], RUN_US / 4, 0.05);
    assertNear((await shown(page))[1], RUN_US / 2, 0.05);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await page.locator("#timeline output", { hasText: /^2[345]\./ }).waitFor();
    await press(page, TIMELINE, "0", "+", "Shift+ArrowRight");
    assertNear((await shown(page))[0], (3 * RUN_US) / 8, 0.05);
  },

  async "the keys reach a single call, and messages appear"(page) {
    const tip = await tipAfter(page, TIMELINE, "ArrowRight", "ArrowDown", "ArrowRight", "Enter");
    assert.match(tip, /^MPI_Irecv Where Rank 0, \S+ When 1.0–2.0 µs Takes 1.00 µs$/);
    const [start, end] = await shown(page);
    assertNear(end - start, 1.25, 0.1);
    await press(page, TIMELINE, "ArrowUp", "Enter");
    assert.match(await textOf(page, "#timeline output"), /\d messages$/);
  },

  async "the heat map shows the slow rank, and a click selects it"(page) {
    const point = await pointAt(page, "#overview canvas", 0.2, 28 + 3.5 * 24);
    await page.mouse.move(...point);
    assert.match(await textOf(page, ".tooltip"), /^Rank 3 .* \+(3[5-9]|4\d)%$/);
    await page.mouse.click(...point);
    assert.equal(await textOf(page, ".selection"), "✕ Rank 3");
    await page.getByRole("button", { name: "Host not working" }).click();
    await press(page, "#overview canvas", "ArrowDown", "Enter");
    assert.equal(await textOf(page, ".selection"), "✕ Rank 4");
  },

  async "a slice names the rank to blame, and leads there"(page) {
    const tip = await tipAfter(page, "#slices svg", "Home", "ArrowRight", "ArrowRight");
    assert.match(tip, /^Iteration \d .* Lost 3\d\d µs.* To blame rank 3$/);
    await page.keyboard.press("Enter");
    const [start, end] = await shown(page);
    assertNear(end - start, 1380, 0.1);
    await page.locator("#calls h3", { hasText: "Rank 3," }).waitFor();
    assert.ok((await textOf(page, "#calls table")).includes(`${HOSTILE} 1 1.`));
  },

  async "the matrix has the ring's traffic"(page) {
    const tip = await tipAfter(page, "#messages canvas", "Shift+ArrowUp", "ArrowRight");
    assert.match(tip, /^Rank 0 to rank 1 Bytes 3.28 MB Messages 50 /);
    assert.match(await tipAfter(page, "#messages canvas", "ArrowRight"), /Messages 0 /);
  },

  async "the flame graph spreads a call out, and the tree folds"(page) {
    await page.locator("#calls .node", { hasText: "boundary" }).click();
    assert.deepEqual(await page.locator("#calls .node").allTextContents(), [
      "All",
      "step",
      "boundary",
    ]);
    assert.equal(await page.locator("#calls tbody tr").count(), 8);
    await press(page, "#calls [aria-expanded]", "Enter");
    assert.equal(await page.locator("#calls tbody tr").count(), 1);
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("#calls tbody tr").count(), 8);
  },

  async "the keys start at what is selected"(page) {
    await page.locator("#findings button").first().click();
    assert.match(await tipAfter(page, "#overview canvas", "ArrowRight"), /^Rank 3 /);
    assert.match(await tipAfter(page, "#messages canvas", "ArrowRight"), /^Rank 3 to /);
    assert.ok(
      (await tipAfter(page, TIMELINE, "ArrowRight")).startsWith(`${HOSTILE} Where Rank 3,`),
    );
    await page.locator("#findings button", { hasText: "phase" }).click();
    assert.match(await tipAfter(page, "#overview canvas", "ArrowRight"), / When 4[12]\.\d+–/);
    assert.match(await tipAfter(page, TIMELINE, "ArrowRight"), / When 4[12]\.\d+–/);
    assert.match(await tipAfter(page, "#slices svg", "ArrowRight"), /^Iteration 31 /);
  },

  async "the focus follows where Enter leads, and outlasts a table that is drawn anew"(page) {
    await press(page, "#findings button", "Enter");
    assert.equal(await focused(page), "overview: Heat map of ranks over time");
    await press(page, "#ranks button", "Enter");
    assert.equal(await focused(page), "timeline: Timeline");
    await press(page, "#slices svg", "Home", "Enter");
    assert.equal(await focused(page), "timeline: Timeline");
    await press(page, "#messages td button:text-is('rank 4')", "Enter");
    assert.equal(await focused(page), "messages: rank 4");
    await page.locator("#calls h3", { hasText: "Rank 4," }).waitFor();
    await press(page, "#calls td button:text-is('pack')", "Escape");
    await page.locator("#calls h3", { hasText: "All ranks, the whole run" }).waitFor();
    assert.equal(await focused(page), "calls: pack");
    await page.keyboard.press("Enter");
    await press(page, ".selection", "Enter");
    assert.match(await focused(page), /^bar: /);
  },

  async "rounding errors read as 0, and names of any style keep their differences"(page) {
    const [zero, ...labels] = await page.evaluate(async () => {
      const { time } = await import("#page/ui/format.js");
      const { Labels } = await import("#page/ui/labels.js");
      const names = [
        ...["float", "double"].map((type) => `Kokkos::Impl::ParallelFor<${type}>::execute`),
        ...["X", "Y"].map((axis) => `computeFluxDivergence${axis}OnInteriorCells`),
        ...["x", "y"].map((last) => "a".repeat(40) + last),
      ];
      const labels = new Labels(names);
      return [time(3.6e-15), ...names.map((name) => labels.shorten(name, 12))];
    });
    assert.match(zero, /^0\sµs$/);
    assert.match(labels.join(" "), /float.* \S*double.* \S*X.* \S*Y.* \S*x \S*y$/);
    assert.ok(labels.every((label) => label.length <= 12));
    const wait = await page.evaluate(async () => {
      const { Labels } = await import("#page/ui/labels.js");
      const names = ["wait before send", "wait before recv", "wait for the streams", "send"];
      return new Labels(names).shorten(names[0], 11);
    });
    assert.equal(wait, "wait …send");
  },

  async "Tab in the bar leaves the page where it is"(page) {
    await page.locator(".bar a").first().focus();
    await page.evaluate(() => scrollTo(0, 700));
    for (let tabs = 0; tabs < 7; tabs++) await page.keyboard.press("Tab");
    assert.equal(await focused(page), "bar: Dark");
    assert.equal(await page.evaluate(() => scrollY), 700);
  },

  async "the keys and the buttons zoom around the current call"(page) {
    await page.mouse.click(...(await pointAt(page, TIMELINE, 5.5 / 55.8, 42)));
    await press(page, TIMELINE, "+", "+", "+");
    await page.getByRole("button", { name: "Zoom in" }).click();
    const [start, end] = await shown(page);
    assertNear(end - start, RUN_US / 16, 0.05);
    assertNear((start + end) / 2, 5.5 * 1380, 0.05);
  },

  async "follows the system's theme"(page, t) {
    if (BROWSER !== "chromium") return t.skip("the driver cannot change Firefox's theme");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.getByRole("button", { name: "Light" }).waitFor();
    await page.emulateMedia({ colorScheme: "light" });
    await page.getByRole("button", { name: "Dark" }).waitFor();
  },

  async "its own button changes the theme"(page) {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await drawn(page);
    const light = [await background(), await picture(page, TIMELINE)];
    await page.getByRole("button", { name: "Dark" }).click();
    await drawn(page);
    assert.notEqual(await background(), light[0]);
    assert.notEqual(await picture(page, TIMELINE), light[1]);
    await page.getByRole("button", { name: "Light" }).click();
    assert.equal(await background(), light[0]);
  },

  async "a narrow window breaks no word of a table"(page) {
    await inNarrowWindow(page, async () => assert.deepEqual(await brokenWords(page), []));
  },

  async "a selection leaves the navigation in sight in a narrow window"(page) {
    await page.locator("#findings button", { hasText: "phase" }).click();
    await inNarrowWindow(page, async () => {
      assert.deepEqual(await hiddenLinks(page), []);
      await page.getByRole("link", { name: "Timeline" }).click();
      await drawn(page);
      const [bar, title] = await page
        .locator(".bar, #timeline h2")
        .evaluateAll((both) => both.map((one) => one.getBoundingClientRect().toJSON()));
      assert.ok(title.top >= bar.bottom && title.top < bar.bottom + 40);
    });
  },

  async "fits a phone"(page) {
    await page.setViewportSize({ width: 420, height: 800 });
    await drawn(page);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 420);
  },
};

export async function testTrace(page, t) {
  synthesise("<img src=x> é", 9, 9 * 50 * 10, HOSTILE);
  rehearse("report", "<img src=x> é", "-o", "small.html");
  await visit(page, "small.html", async () => {
    for (const [name, check] of Object.entries(SMALL)) {
      await t.test(name, (own) => check(page, own));
      await page.keyboard.press("Escape");
      assert.ok(await page.isHidden(".selection"));
      await page.locator("#calls h3", { hasText: "All ranks, the whole run" }).waitFor();
    }
  });
}

export async function testLargeTrace(page) {
  synthesise("large", 18, 18 * 4500 * 10);
  rehearse("report", "large");
  await visit(page, "large/report.html", async () => {
    const headline = await textOf(page, ".headline");
    assert.match(headline, /810,000 calls.* on rank 6 Summarised.* 16 of the 18 ranks/);
    assert.match(headline, /may be merged/);
    assert.match(await textOf(page, "#calls table"), / interior 81,000 /);
    await page.getByRole("button", { name: "every call" }).click();
    const tip = await tipAfter(page, TIMELINE, "ArrowRight", "ArrowRight", "ArrowDown");
    assert.match(tip, /^MPI_Irecv .* Takes 1.00 µs$/);
    await page.locator("#messages h3", { hasText: "among the timeline's 16 ranks" }).waitFor();
    await press(page, TIMELINE, "0");
    await page.mouse.move(...(await pointAt(page, TIMELINE, 0.9, 62)));
    assert.match(await textOf(page, ".tooltip"), /Where Rank 0.* When 6\.\d+–/);
    await press(page, "#overview canvas", ...Array(13).fill("ArrowDown"), "Enter");
    await page.mouse.move(...(await pointAt(page, TIMELINE, 0.5, 250)));
    assert.match(await textOf(page, ".tooltip"), /Where Rank 1[2-7],/);
  });
}

export async function testLoneRank(page) {
  synthesise("lone", 4, 40);
  truncateSync(
    join(scratch, "lone/rank-2.trace"),
    statSync(join(scratch, "lone/rank-2.trace")).size - 3,
  );
  rehearse("report", "lone/rank-2.trace", "-o", "lone.html");
  await visit(page, "lone.html", async () => {
    assert.ok(await page.isVisible(".headline .notice"));
    assert.match(await textOf(page, ".headline"), / lone\/rank-2\.trace is cut off/);
    assert.match(await tipAfter(page, "#overview canvas", "ArrowRight"), /^Rank 2 /);
    assert.match(await tipAfter(page, TIMELINE, "ArrowRight"), /^step Where Rank 2/);
    assert.equal(await page.locator("#messages").count(), 0);
  });
}

/** A Caliper file with one region, which lasts from 0 to `end_ns`, in a run of a second. */
const regionOnly = (rank, end_ns) =>
  [
    "node,id=11,attr=8,data=event.begin#region,parent=3",
    "node,id=12,attr=8,data=event.end#region,parent=3",
    "node,id=13,attr=8,data=time.offset.ns,parent=2",
    "node,id=14,attr=8,data=mpi.rank,parent=1",
    "ctx,attr=11=13,data=main=0",
    "ctx,attr=11=13,data=solve=0",
    `ctx,attr=12=13,data=solve=${end_ns}`,
    "ctx,attr=12=13,data=main=1000000000",
    `globals,attr=14,data=${rank}`,
  ]
    .map((record) => `__rec=${record}\n`)
    .join("");

export async function testRegionsAlone(page) {
  for (const [slowest_ns, title] of [
    [9e8, /extra time in a region on rank 1$/],
    [3e8, /^The trace is incomplete/],
  ]) {
    const files = [0, 1, 2].map((rank) => {
      writeFileSync(join(scratch, `${rank}.cali`), regionOnly(rank, rank === 1 ? slowest_ns : 3e8));
      return `${rank}.cali`;
    });
    rehearse("report", ...files, "-o", "regions.html");
    await visit(page, "regions.html", async () => {
      assert.match(await textOf(page, "h1"), title);
      assert.match(await textOf(page, ".headline"), /an unknown number of messages/);
      assert.equal(await page.locator(".figures .value", { hasText: "Unknown" }).count(), 3);
      assert.match(await textOf(page, "#ranks tbody tr"), /( unknown){4}$/);
      for (const finding of await page.locator("#findings button").all()) {
        await finding.click();
        assert.equal(await textOf(page, ".selection"), "✕ Rank 1 · 0–900 ms · solve");
      }
      assert.equal(await page.locator("#slices, #overview").count(), 0);
    });
  }
}
