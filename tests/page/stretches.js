/* The pages of the runs in traces.py, in which what matters lies in one stretch of time. */
import assert from "node:assert/strict";
import {
  assertNear,
  colourAt,
  distance,
  eventually,
  pointAt,
  press,
  rehearse,
  rowsOf,
  shown,
  textOf,
  themeColour,
  tipAfter,
  visit,
  writeTraces,
  writtenOn,
} from "./support.js";

const [HEAT, TIMELINE] = ["#overview canvas", "#timeline canvas"];

/** The height of a rank's middle in the heat map, and in the timeline. */
const heatRow = (rank) => 28 + 24 * (rank + 0.5);
const timelineRow = (rank) => 24 + 29 * rank + 8 + 3;

/** In milliseconds: the whole run, and the stretch in which only rank 1 works. */
const SLOW_RUNS = {
  before: [1900, 50, 900],
  before_marked: [1900, 50, 900],
  after: [1900, 1050, 1900],
  no_loop: [2900, 1050, 1900],
  within: [1002, 1, 1001],
};

export async function testSlowStretches(page, t) {
  writeTraces();
  for (const [name, [run, start, end]] of Object.entries(SLOW_RUNS))
    await t.test(name, async () => {
      rehearse("report", name);
      await visit(page, `${name}/report.html`, async () => {
        const middle = (start + end) / 2 / run;
        const [slow, healthy] = [
          await colourAt(page, HEAT, middle, heatRow(1)),
          await colourAt(page, HEAT, middle, heatRow(2)),
        ];
        assert.ok(distance(slow, await themeColour(page, "heat-hot")) < 20, `${slow}`);
        const hasEnded = name === "after";
        const plain = hasEnded ? [0, 0, 0, 0] : await themeColour(page, "heat-none");
        assert.ok(distance(healthy, plain) < 50, `${healthy}`);
        await page.locator("#findings button").first().click();
        assert.match(await textOf(page, ".selection"), /^✕ Rank 1 · /);
        const [from, to] = (await shown(page)).map((us) => us / 1e3);
        assert.ok(Math.abs(from - start) < 120 && Math.abs(to - end) < 120, `${from} to ${to}`);
      });
    });
}

const TURN_US = 2 * 3413 + 10;

async function dragOver(page, from, to) {
  await page.mouse.move(...(await pointAt(page, HEAT, from, heatRow(0))));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(page, HEAT, to, heatRow(0))), { steps: 2 });
  await page.mouse.up();
}

const TURN = {
  async "the messages are those of the selected time"(page) {
    assert.equal((await rowsOf(page, "#messages")).length, 8);
    await dragOver(page, 0.1, 0.6);
    await eventually(async () =>
      assert.deepEqual(await rowsOf(page, "#messages"), [
        "rank 0|rank 1|800 B|1|0 µs",
        "rank 1|rank 2|800 B|1|0 µs",
        "rank 2|rank 3|800 B|1|399 µs",
        "rank 3|rank 0|800 B|1|0 µs",
      ]),
    );
    assert.match(await textOf(page, "#messages h3"), /^0\.\d+–4\.\d+ ms$/);
    await dragOver(page, 0.1, 0.2);
    await page.locator("#messages", { hasText: "The selection has no messages" }).waitFor();
  },

  async "the keys step through a rank's messages, and zoom to one"(page) {
    await press(page, HEAT, ...Array(3).fill("ArrowUp"), "ArrowDown", "Enter");
    assert.match(await tipAfter(page, TIMELINE, "m"), /^Message of 800 B From Rank 0 To Rank 1 /);
    assert.match(await tipAfter(page, TIMELINE, "m"), /From Rank 1 To Rank 2 /);
    assert.match(await tipAfter(page, TIMELINE, "m", "Shift+M"), /From Rank 1 To Rank 2 /);
    await page.keyboard.press("Enter");
    const [start, end] = await shown(page);
    assertNear(end - start, 1.25 * 403, 0.05);
  },

  async "the keys select a time in the heat map"(page) {
    const eighth = Array(4).fill("Shift+ArrowRight");
    await press(page, HEAT, "Home", ...eighth, " ", ...eighth, " ");
    const [start, end] = await shown(page);
    assertNear(start, TURN_US / 8, 0.03);
    assertNear(end, TURN_US / 4, 0.03);
  },

  async "long names that begin alike keep what tells them apart"(page) {
    for (const labels of [
      await writtenOn(page, TIMELINE),
      await page.locator("#calls .node").allTextContents(),
    ])
      for (const block of ["block00", "block01"])
        assert.ok(
          labels.some((label) => label.includes("…") && label.includes(block)),
          `${labels}`,
        );
    await page.locator("#calls td button", { hasText: "block01" }).click();
    assert.match(await textOf(page, ".selection"), /….*block01_pack$/);
  },

  async "a selected rank is framed, and nothing in its row is tinted"(page) {
    const look = async () => [
      await colourAt(page, TIMELINE, -0.06, timelineRow(0) - 4),
      await colourAt(page, TIMELINE, 0.1, timelineRow(0) - 5),
    ];
    const before = await look();
    await page.mouse.click(...(await pointAt(page, TIMELINE, -0.02, timelineRow(0))));
    assert.equal(await textOf(page, ".selection"), "✕ Rank 0");
    assert.deepEqual(await look(), before);
    const frame = await colourAt(page, TIMELINE, 0.1, timelineRow(0) - 7);
    assert.ok(distance(frame, await themeColour(page, "accent")) < 20);
  },

  async "a name without a bar marks the gaps, or says that it has none"(page) {
    const [gap, bar] = [0.07, 0.22].map((at) => () => colourAt(page, TIMELINE, at, timelineRow(0)));
    const strong = await bar();
    assert.notDeepEqual(await gap(), strong);
    await page.locator("#calls td button", { hasText: "outside" }).click();
    assert.deepEqual(await gap(), strong);
    assert.notDeepEqual(await bar(), strong);
    await page.locator("#calls td button", { hasText: "MPI_Recv" }).click();
    await dragOver(page, 0.16, 0.28);
    assert.match(await textOf(page, "#timeline .notice"), /“MPI_Recv” has no bar in the stretch/);
    assert.deepEqual(await bar(), strong);
  },
};

/** Needs the traces of testSlowStretches(). */
export async function testTurn(page, t) {
  rehearse("report", "turn");
  await visit(page, "turn/report.html", async () => {
    for (const [name, check] of Object.entries(TURN)) {
      await t.test(name, () => check(page));
      await page.keyboard.press("Escape");
      await page.locator("#calls h3", { hasText: "All ranks, the whole run" }).waitFor();
    }
  });
}
