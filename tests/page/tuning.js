/* The page of a tuning run. In the step, 100 us of work can hide a message that takes 60, so the
 * baseline takes 20 + 60 + 100 us, and the best schedule 120. */
import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertUnharmed,
  brokenWords,
  colourAt,
  distance,
  hiddenLinks,
  HOSTILE,
  inNarrowWindow,
  press,
  refusal,
  rehearse,
  scratch,
  textOf,
  themeColour,
  tipAfter,
  visit,
  writtenOn,
} from "./support.js";

const GRAPH = {
  format: "rehearse-graph/1",
  name: HOSTILE,
  ranks: 2,
  channels: {
    halo: [
      { from: 0, to: 1, bytes: 50000 },
      { from: 1, to: 0, bytes: 50000 },
    ],
  },
  ops: [
    { name: "pack", kind: "cpu", time_us: 20 },
    { name: "send", kind: "send", channel: "halo", after: ["pack"] },
    { name: "recv", kind: "recv", channel: "halo" },
    { name: "received", kind: "wait", for: "recv" },
    { name: "sent", kind: "wait", for: "send" },
    { name: HOSTILE, kind: "cpu", time_us: 100 },
  ],
};

const MACHINE = {
  format: "rehearse-machine/1",
  nodes: 2,
  network: {
    latency_us: 10,
    bandwidth_bytes_per_s: 1e9,
    one_way: [{ fixed_us: 10, us_per_byte: 0.001 }],
  },
  notes: [HOSTILE],
  samples: {
    "network.one_way": {
      median_error: 0.02,
      worst_error: 0.05,
      bytes: [1000, 1000, 1000, 1e6],
      time_us: [12, 11.5, 30, 990],
    },
  },
};

const PROBLEM = ["graph.json", "--machine", "machine.json"];
const read = (name) => JSON.parse(readFileSync(join(scratch, name), "utf8"));
const write = (name, content) => writeFileSync(join(scratch, name), JSON.stringify(content));
const sections = (page) => page.locator("section h2").allTextContents();

write("graph.json", GRAPH);
write("machine.json", MACHINE);

export async function testSearch(page) {
  rehearse("search", ...PROBLEM, "--strategy", "exhaustive", "-o", "searched");
  assert.match(rehearse("report", "searched"), /120\.0 us, and the baseline 180\.0/);
  await visit(page, "searched/report.html", async () => {
    assert.match(await textOf(page, "h1"), /predicted to run 1\.50× as fast/);
    assert.deepEqual(await sections(page), ["Timelines", "Graph", "Spread", "Rules", "Machine"]);
    assert.match(await textOf(page, "#rules"), /To get them, run rehearse rules FOLDER/);
    assert.match(await textOf(page, ".headline"), /No schedule is faster for one step\./);
    assert.deepEqual(
      await page.locator("#assumptions li").allTextContents(),
      read("searched/search.json").assumptions,
    );
    assert.ok((await textOf(page, "#assumptions")).includes(HOSTILE));
    const timeline = "#timelines canvas";
    assert.match(
      await tipAfter(page, timeline, "ArrowRight"),
      /^pack Where Baseline, predicted: 180 µs/,
    );
    assert.match(await tipAfter(page, timeline, "ArrowDown"), /^send .*, link .* Takes 50.0 µs$/);
    await press(page, timeline, "Enter", " ");
    assert.match(await textOf(page, "#timelines output"), /^1[34]\S*–7[67]\S* µs$/);
    assert.equal(await page.locator("#graph .chosen").textContent(), "send");
    assert.equal(await page.locator("#graph .edge").count(), 3);
    await page.locator("#graph .node", { hasText: "</script>" }).click();
    assert.equal(await textOf(page, ".selection"), `✕ ${HOSTILE.slice(0, 27)}…`);
    assert.equal(
      await tipAfter(page, "#machine svg", "Home"),
      "One way, 1 kB Median 12.0 µs of 3 Fitted 11.0 µs",
    );
    await assertUnharmed(page);
  });
}

export async function testShortSearch(page) {
  rehearse("search", ...PROBLEM, "--seconds", 1e-6, "-o", "short");
  const reduced = { ranks: 1, simulated: 77 };
  write("short/search.json", { ...read("short/search.json"), unconfirmed: true, reduced });
  assert.match(rehearse("report", "short"), /the search had too little time/);
  await visit(page, "short/report.html", async () => {
    assert.match(await textOf(page, "h1"), /^Too little was searched to tell/);
    const text = await textOf(page, ".headline");
    assert.match(text, /too little time: it needs --seconds \d+ or more/);
    assert.match(text, /times are the lean engine's/);
    assert.match(text, /after 77 on reduced problems/);
  });
}

export async function testTune(page) {
  rehearse("tune", ...PROBLEM, "--top", 2, "--rounds", 8, "--refits", 0, "-o", "tuned");
  const first = readFileSync(join(scratch, "tuned/report.html"), "utf8");
  rehearse("rules", "tuned", "--evaluations", 123);
  assert.notEqual(readFileSync(join(scratch, "tuned/report.html"), "utf8"), first);
  const validation = read("tuned/validate.json");
  await visit(page, "tuned/report.html", async () => {
    assert.deepEqual(await sections(page), [
      "Timelines",
      "Graph",
      "Spread",
      "Rules",
      "Accuracy",
      "Machine",
    ]);
    assert.ok((await textOf(page, ".headline")).includes(validation.verdict.slice(1)));
    assert.equal(
      /as fast as/.test(await textOf(page, "h1")),
      validation.significant && validation.winner !== validation.baseline,
    );
    assert.match(await textOf(page, ".headline"), /Only the messages were checked/);
    assert.ok((await textOf(page, "#rules")).includes(HOSTILE));
    assert.match(await tipAfter(page, "#spread svg", "Home"), /Class Fastest$/);
    assert.equal(await page.locator("#accuracy .mark").count(), validation.candidates.length);
    assert.match(await tipAfter(page, "#accuracy svg", "End", "Enter"), /95% interval/);
    const tip = await tipAfter(page, "#timelines canvas", "ArrowRight", "ArrowDown", "ArrowDown");
    assert.match(tip, /Where Baseline, measured/);
    assert.match(await textOf(page, ".figures"), /measured.* Predicted lower bound /);
    await inNarrowWindow(page, async () => assert.deepEqual(await brokenWords(page), []));
    await assertUnharmed(page);
  });
}

/** Needs the folder of testTune(). */
export async function testVerdicts(page) {
  const validation = read("tuned/validate.json");
  const [baseline, other] = validation.candidates;
  const fresh_rounds = {
    leader: 1,
    rival: 0,
    leader_us: [410, 390, 400],
    rival_us: [500, 490, 520],
  };
  const won = { significant: true, baseline: 0, winner: 1, gain: 1.25, fresh_rounds };
  const cases = [
    [
      { ...won, gain_interval: [1.2, 1.3] },
      /The winner runs 1\.25× as fast as the baseline.* Baseline 500 µs measured in 3 fresh rounds.* Winner 400 µs .* 1\.25× 99% interval 1\.20×–1\.30×(?!;)/,
    ],
    [
      { ...won, baseline: 1, gain: 1.3, gain_interval: [1.299, 1.302] },
      /Runner-up 500 µs .* Baseline 400 µs .* 1\.299×–1\.302×; the two medians give 1\.25×/,
    ],
    [
      {
        winner: null,
        candidates: [baseline, { ...other, correct: false, fault: "rank 1 differs" }],
      },
      /1 of 2 schedules gave a wrong result.*rank 1 differs/,
    ],
    [{ checked: "results" }, /^(?!.*Only the messages).*The program's results were checked/],
    [{ times_meaningless: true }, /^(?!.*measured).*none was timed.*emulated/],
  ];
  cpSync(join(scratch, "tuned"), join(scratch, "edited"), { recursive: true });
  rmSync(join(scratch, "edited/search.json"));
  for (const [change, expected] of cases) {
    write("edited/validate.json", { ...validation, ...change });
    rehearse("report", "edited");
    await visit(page, "edited/report.html", async () =>
      assert.match(await textOf(page, "main"), expected),
    );
  }
  write("edited/validate.json", { ...validation, candidates: [{ ...baseline, interval_us: 3 }] });
  assert.match(refusal("report", "edited"), /validate\.json.*interval_us/);
}

/** Needs the folder of testTune(). The other files still have the wrong schedule as their best. */
export async function testWrongSchedule(page) {
  const validation = read("tuned/validate.json");
  const [baseline, other] = validation.candidates;
  cpSync(join(scratch, "tuned"), join(scratch, "wrong"), { recursive: true });
  write("wrong/winner.json", other.schedule);
  write("wrong/validate.json", {
    ...validation,
    winner: 0,
    candidates: [baseline, { ...other, correct: false, fault: "rank 1 differs" }],
  });
  rehearse("report", "wrong");
  await visit(page, "wrong/report.html", async () => {
    assert.deepEqual(await sections(page), ["Timelines", "Graph", "Accuracy", "Machine"]);
    assert.deepEqual(await page.locator("#timelines h3").allTextContents(), [
      "Baseline: the order of issue",
    ]);
    assert.doesNotMatch(await textOf(page, ".headline"), /Best found|is faster|lower bound/);
  });
}

export async function testPriorities(page) {
  const kernel = (name) => ({ name, kind: "gpu", time_us: 50 });
  write("kernels.json", { format: GRAPH.format, ranks: 1, ops: [kernel("a"), kernel("b")] });
  write("gpu.json", { format: MACHINE.format, nodes: 1, gpu: {} });
  rehearse("search", "kernels.json", "--machine", "gpu.json", "--streams", 2, "-o", "urgent");
  write("urgent/winner.json", {
    format: "rehearse-schedule/1",
    order: ["a", { op: "b", stream: 1 }],
    high_priority_streams: [0],
  });
  rehearse("report", "urgent");
  await visit(page, "urgent/report.html", async () => {
    assert.match(await textOf(page, ".headline"), /faster for one step on up to 2 streams\./);
    assert.deepEqual(await page.locator("#timelines .order li").allTextContents(), [
      "a",
      "b",
      "a · stream 0 (high priority)",
      "b · stream 1",
    ]);
    const keys = ["ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown"];
    assert.match(await tipAfter(page, "#timelines canvas", ...keys), /high priority.*stream 0↑/);
  });
}

/** Needs the folder of testTune(). */
export async function testClasses(page) {
  const times_us = [6100, 7000, 8000, 9000, 9900];
  const classes = times_us.map((us, at) => ({ name: `Class ${at}`, from_us: us, to_us: us + at }));
  cpSync(join(scratch, "tuned"), join(scratch, "classes"), { recursive: true });
  write("classes/rules.json", { ...read("tuned/rules.json"), classes, times_us });
  rehearse("report", "classes");
  await visit(page, "classes/report.html", async () => {
    assert.match(
      await textOf(page, "#spread .legend"),
      /^Class 0, 6\.100 ms Class 1, 7\.000\d*–7\.001/,
    );
    for (const theme of ["Dark", "Light"]) {
      await page.getByRole("button", { name: theme }).click();
      const colours = await page
        .locator("#spread .swatch")
        .evaluateAll((all) =>
          all.map((one) => getComputedStyle(one).backgroundColor.match(/\d+/g)),
        );
      assert.equal(colours.length, 5);
      for (const [at, one] of colours.entries())
        for (const other of colours.slice(0, at))
          assert.ok(distance(one, other) > 60, `${theme}: ${one} is too like ${other}`);
    }
  });
}

/** Of a chain of 20 + 60 + 20 + 100 us, the wait for the send comes at 100, when that is long done. */
export async function testOpsWithoutBars(page) {
  const long = (end) => `hydro_solver_runge_kutta_stage_flux_divergence_${end}`;
  const [first, second] = [long("block00_pack"), long("block01_pack")];
  const ops = [
    { name: first, kind: "cpu", time_us: 20 },
    { name: "recv", kind: "recv", channel: "halo" },
    { name: "send", kind: "send", channel: "halo", after: [first] },
    { name: "received", kind: "wait", for: "recv" },
    { name: second, kind: "cpu", time_us: 20, after: ["received", "send"] },
    { name: "send_done", kind: "wait", for: "send", after: [second] },
    { name: "rest", kind: "cpu", time_us: 100, after: ["send_done"] },
  ];
  write("chain.json", { ...GRAPH, name: "chain", ops });
  rehearse("search", "chain.json", "--machine", "machine.json", "-o", "chain");
  rehearse("report", "chain");
  await visit(page, "chain/report.html", async () => {
    const timeline = "#timelines canvas";
    const nodes = await page.locator("#graph .node").allTextContents();
    for (const labels of [nodes, await writtenOn(page, timeline)])
      for (const block of ["block00", "block01"])
        assert.ok(
          labels.some((label) => label.includes("…") && label.includes(block)),
          `${labels}`,
        );

    const onHost = (us) => colourAt(page, timeline, us / 200, 24 + 24 + 3);
    await page.locator("#graph .node", { hasText: "send_done" }).click();
    assert.match(await textOf(page, "#timelines .notice"), /^“send_done” takes no time here/);
    assert.ok(distance(await onHost(100), await themeColour(page, "ink")) < 20);
    assert.deepEqual(await onHost(150), await themeColour(page, "compute"));
    assert.match(await tipAfter(page, "#graph svg", "ArrowRight"), /^rest /);

    await page.locator("#graph .node", { hasText: "block01" }).click();
    assert.ok(await page.isHidden("#timelines .notice"));
    assert.ok((await tipAfter(page, timeline, "ArrowRight")).startsWith(second));
    await inNarrowWindow(page, async () => assert.deepEqual(await hiddenLinks(page), []));
  });
}

/** Needs the files of testPriorities(). */
export async function testSimulatedKernels(page) {
  rehearse("simulate", "kernels.json", "--machine", "gpu.json", "--trace", "kernels.trace");
  rehearse("report", "kernels.trace", "-o", "kernels.html");
  await visit(page, "kernels.html", async () => {
    const box = page.locator("#calls .node", { hasText: /^a$/ }).locator("rect");
    assert.equal(await box.getAttribute("fill"), "var(--device)");
    const swatch = page.locator("#calls td button", { hasText: /^a$/ }).locator(".swatch");
    assert.equal(await swatch.evaluate(({ style }) => style.background), "var(--device)");
  });
}

/** A kernel feeds a message, which a second kernel needs; a long kernel beside them is not waited for. */
export async function testCriticalPath(page) {
  const [HOST, LINK] = [-2, -1];
  const intervals = [
    ["launch", HOST, 0, 5],
    ["pack", 0, 5, 30],
    ["sync", HOST, 5, 30],
    ["message", LINK, 30, 90],
    ["aside", 1, 10, 95],
    ["wait", HOST, 30, 100],
    ["launch", HOST, 100, 105],
    ["unpack", 0, 105, 130],
    ["sync", HOST, 105, 130],
  ].map(([name, lane, start, end]) => ({
    name,
    lane,
    start,
    end,
    waits: ["sync", "wait"].includes(name),
  }));
  await visit(page, "searched/report.html", async () => {
    const path = await page.evaluate(async (intervals) => {
      const { criticalPath } = await import("#page/tuning/path.js");
      return [...criticalPath(intervals, ({ name }) => name === "wait")]
        .filter(([, { start, end }]) => end > start)
        .map(([{ name }, { start, end }]) => `${name} ${start}-${end}`);
    }, intervals);
    assert.deepEqual(path.reverse(), [
      "launch 0-5",
      "pack 5-30",
      "message 30-90",
      "wait 90-100",
      "launch 100-105",
      "unpack 105-130",
    ]);
  });
}

export async function testOpSets(page) {
  const byNccl = { channel: "line", memory: "device", via: "nccl", capturable: true };
  write("roles.json", {
    format: "rehearse-graph/1",
    ranks: 2,
    drain: false,
    baseline: { cuda_graph: true },
    channels: { line: [{ from: 0, to: 1, bytes: 50000 }] },
    ops: [
      { name: "make", kind: "gpu", time_us: 20, on: [0], capturable: true },
      { name: "send", kind: "send", on: [0], after: ["make"], ...byNccl },
      { name: "recv", kind: "recv", on: [1], ...byNccl },
      { name: "use", kind: "gpu", time_us: 30, on: [1], after: ["recv"] },
    ],
  });
  write("gpus.json", { ...MACHINE, gpu: { launch_us: 5, graph_launch_us: 6 } });
  rehearse("search", "roles.json", "--machine", "gpus.json", "-o", "roles");
  rehearse("report", "roles");
  await visit(page, "roles/report.html", async () => {
    const about = await textOf(page, "#timelines");
    assert.match(about, /for each set of ranks with the same ops\. The host runs ahead/);
    const captured = await page.locator("#timelines .captured").allTextContents();
    assert.deepEqual(captured.slice(0, 2), ["CUDA Graphmakesend", "CUDA Graphrecv"]);
    assert.equal(await page.locator("#graph .edge.message").count(), 1);
    assert.match(
      await tipAfter(page, "#timelines canvas", "ArrowRight"),
      /^CUDA Graph from make on Where Baseline, predicted: .* for 3 steps/,
    );
  });
}
