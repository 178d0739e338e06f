/* Reads a trace or a profile, and infers its run. */
#include "programs/rehearse/stages/stages.h"

bool rh_check_strong(const rh_input_options *options, rh_error *error) {
    return !options->is_strong || options->ranks || RH_REFUSE(error, "--strong needs --ranks N");
}

bool rh_run_inference(rh_word_list paths, const rh_input_options *options,
                      const rh_observer *observer, rh_inference *inference, rh_error *error) {
    rh_trace *trace = rh_trace_load(paths.items, paths.count, error);
    RH_TRY(trace);
    for (int i = 0; i < trace->warning_count; i++)
        rh_tell(observer, RH_NOTE_WARNING, "%s", trace->warnings[i]);
    return rh_inference_begin(inference, trace, options->ranks, options->is_strong, error) ||
           rh_error_locate(error, "%s", paths.items[0]);
}
