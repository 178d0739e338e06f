/* Reads the data that the command put into the page, and shows the report that they are for. */
import { showAdvice } from "#page/advice/page.js";
import { showTrace } from "#page/trace/page.js";
import { showTuning } from "#page/tuning/page.js";

/** @type {{ tuning?: Tuning, trace?: Trace, advice?: Advice }} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "{}");
if (data.tuning) showTuning(data.tuning);
if (data.trace) showTrace(data.trace);
if (data.advice) showAdvice(data.advice);
