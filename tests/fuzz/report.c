/* Takes traces through the analysis to all that is written of them, and to advice. */
#include "report/report.h"
#include "advise/advice.h"
#include "tests/fuzz/fuzz.h"
#include "trace/trace.h"

/* In place of the page's frame, which is long and always the same. */
const unsigned char rh_page_frame[] = "@DATA@";

static void check_spans(const rh_trace *trace) {
    for (const rh_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        fuzz_require(span->start_us <= span->end_us, "a span ends after it starts");
        if (span->parent == RH_ABSENT) continue;
        const rh_span *parent = &trace->spans[span->parent];
        fuzz_require(parent->start_us <= span->start_us && span->end_us <= parent->end_us,
                     "a span lies within its parent");
    }
}

/* Frees the trace. A step may be refused or hang, but must not crash. */
static void advise(rh_trace *trace) {
    enum { MOST_RANKS = 16 };
    if (trace->world_size > MOST_RANKS) {
        rh_trace_free(trace);
        return;
    }
    RH_CLEANUP(rh_inference_free) rh_inference inference = {0};
    RH_CLEANUP(rh_advice_free) rh_advice advice = {0};
    RH_CLEANUP(rh_text_free) rh_text text = {0};
    rh_error error = {0};
    int ranks = trace->span_count % 2 ? 6 : 0;
    if (!rh_inference_begin(&inference, trace, ranks, false, &error)) return;
    rh_inference_add_steps(&inference, &error);
    if (!rh_advise(&advice, &inference, NULL, NULL, &(rh_observer){0}, &error)) return;
    rh_advice_print(&advice, &text);
    if (advice.worthwhile_count && advice.items->step.op_count)
        rh_advice_write_skeleton(&advice, 0, &text, &error);
}

void fuzz_report(const char *const *paths, int path_count) {
    rh_error error = {0};
    rh_trace *trace = rh_trace_load(paths, path_count, &error);
    if (!fuzz_accepted(trace, &error)) return;
    check_spans(trace);
    rh_analysis *analysis = rh_analyse(trace, &error);
    fuzz_require(analysis && rh_page_save_trace(analysis, "title", "/dev/null", &error) &&
                     rh_trace_save_chrome(trace, "/dev/null", &error),
                 "a trace that was read can be reported");
    rh_writer writer = {0};
    rh_analysis_write(analysis, &writer);
    rh_text_free(&writer.text);
    rh_analysis_free(analysis);
    advise(trace);
}
