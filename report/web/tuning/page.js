/* The report on a tuning run. */
import { accuracySection } from "#page/tuning/accuracy.js";
import { graphSection } from "#page/tuning/graph.js";
import { machineSection } from "#page/tuning/machine.js";
import { labelsOf } from "#page/tuning/ops.js";
import { rulesSection } from "#page/tuning/rules.js";
import { spreadSection } from "#page/tuning/spread.js";
import { timelinesSection } from "#page/tuning/timelines.js";
import { headlineOf } from "#page/tuning/verdict.js";
import { LETTERS_IN_BAR, Selector, showFrame } from "#page/ui/frame.js";

/** @param {Tuning} tuning */
export function showTuning(tuning) {
  const labels = labelsOf(tuning.graph);
  const selector = new Selector({ op: "" }, ({ op }) => labels.shorten(op, LETTERS_IN_BAR));
  showFrame(headlineOf(tuning), selector.clearButton, [
    timelinesSection(tuning, selector),
    graphSection(tuning, selector),
    spreadSection(tuning),
    rulesSection(tuning),
    accuracySection(tuning),
    machineSection(tuning),
  ]);
}
