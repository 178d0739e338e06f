/* Runs the tests of the report, in order and in one tab, since starting one is costly. */
import { test } from "node:test";
import { testAdvice } from "./advice.js";
import { testCommand } from "./command.js";
import { testSlowStretches, testTurn } from "./stretches.js";
import { withTab } from "./support.js";
import { testLargeTrace, testLoneRank, testRegionsAlone, testTrace } from "./trace.js";
import {
  testClasses,
  testCriticalPath,
  testOpSets,
  testOpsWithoutBars,
  testPriorities,
  testSearch,
  testShortSearch,
  testSimulatedKernels,
  testTune,
  testVerdicts,
  testWrongSchedule,
} from "./tuning.js";

const TESTS = {
  "the command": testCommand,
  "the page of a trace": testTrace,
  "a finding and the heat map show the stretch in which a rank is slow": testSlowStretches,
  "the page of a run whose messages change direction": testTurn,
  "a large trace is summarised, and the page says how": testLargeTrace,
  "one rank of four gives a page, with a warning": testLoneRank,
  "what a trace lacks is shown as unknown": testRegionsAlone,
  "advice is shown with its timelines": testAdvice,
  "a search alone gives a page": testSearch,
  "a search with too little time claims no finding": testShortSearch,
  "the critical path goes through streams and links": testCriticalPath,
  "tune writes a page with every view, and rules renews it": testTune,
  "the verdict claims only what was measured": testVerdicts,
  "classes differ in colour in both themes, and no range has equal ends": testClasses,
  "ops are told apart by their labels, and marked without a bar": testOpsWithoutBars,
  "a schedule that was shown wrong is neither drawn as the best nor advised": testWrongSchedule,
  "streams of high priority are marked": testPriorities,
  "simulated kernels have the colour of kernels": testSimulatedKernels,
  "ranks with other ops, NCCL, CUDA Graphs and steps that run ahead are shown": testOpSets,
};

await withTab(async (page) => {
  for (const [name, check] of Object.entries(TESTS)) await test(name, (t) => check(page, t));
});
