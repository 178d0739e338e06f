/* The commands that take several stages. */
#include "tune/flows.h"

#include "tune/lookup.h"
#include "tune/results.h"
#include "tune/results_page.h"
#include "tune/rules.h"

static bool make_output_folder(const rh_session *session, rh_error *error) {
    return !session->request->output || rh_folder_make(session->request->output, error);
}

static bool search_and_save(rh_session *session, rh_error *error) {
    const char *folder = session->request->output;
    return rh_session_search(session, error) && rh_results_save_search(folder, session, error);
}

static bool take_candidates(rh_session *session, bool has_search, rh_error *error) {
    const rh_request *request = session->request;
    session->timing_s = request->search.seconds;
    if (request->sample) return rh_session_take_sample(session, error);
    return has_search && !request->schedule_count ? rh_session_take_finalists(session, error)
                                                  : rh_session_take_schedules(session, error);
}

static bool validate_folder(rh_session *session, rh_error *error) {
    const rh_request *request = session->request;
    const char *folder = request->output ? request->output : request->subject;
    return rh_results_load(request->subject, session, error) && rh_folder_make(folder, error) &&
           take_candidates(session, true, error) && rh_session_validate(session, error) &&
           (rh_is_same_file(folder, request->subject) ||
            rh_results_begin(folder, session, error)) &&
           rh_results_save_validation(folder, session, error) &&
           rh_results_renew_page(folder, error);
}

bool rh_flow_validate(rh_session *session, rh_error *error) {
    const rh_request *request = session->request;
    if (rh_is_results_folder(request->subject)) return validate_folder(session, error);
    if (rh_is_folder(request->subject) && !request->machine)
        return RH_REFUSE(error,
                         "%s: has no search.json; \"rehearse search -o\" makes a results folder",
                         request->subject);
    if (!request->machine)
        return RH_REFUSE(error, "%s: is no results folder, so --machine is needed",
                         request->subject);
    return make_output_folder(session, error) && rh_session_get_both(session, error) &&
           take_candidates(session, false, error) && rh_session_validate(session, error) &&
           rh_results_begin(request->output, session, error) &&
           rh_results_save_validation(request->output, session, error);
}

static bool get_graph_and_calibrate(rh_session *session, rh_error *error) {
    return rh_session_get_graph(session, error) && rh_session_check_legal(session, error) &&
           rh_session_calibrate(session, session->graph->ranks, true, error) &&
           rh_machine_check(&session->machine, session->graph, &session->request->observer, error);
}

bool rh_flow_tune(rh_session *session, rh_error *error) {
    const rh_request *request = session->request;
    return rh_require_simulator(error) && make_output_folder(session, error) &&
           (request->machine
                ? rh_session_get_both(session, error) && rh_session_check_legal(session, error)
                : get_graph_and_calibrate(session, error)) &&
           rh_results_begin(request->output, session, error) && search_and_save(session, error) &&
           rh_session_add_quick_rules(session, request->output, error) &&
           rh_session_take_finalists(session, error) && rh_session_validate(session, error) &&
           rh_results_save_validation(request->output, session, error) &&
           rh_results_save_page(request->output, error);
}

static bool get_subject(rh_session *session, bool is_folder, rh_error *error) {
    if (is_folder) return rh_results_load_problem(session->request->subject, session, error);
    session->machine = rh_machine_blank();
    return session->request->machine ? rh_session_get_both(session, error)
                                     : rh_session_get_graph(session, error);
}

bool rh_flow_pick(rh_session *session, bool wants_schedule, rh_error *error) {
    const rh_request *request = session->request;
    bool is_folder = rh_is_folder(request->subject);
    if (request->schedule_count > 1) return RH_REFUSE(error, "--schedule takes one file here");
    if (!get_subject(session, is_folder, error)) return false;
    rh_graph *graph = session->graph;
    bool staged = rh_machine_stages(&session->machine);
    rh_path winner = rh_results_winner_path(request->subject);
    if (request->schedule_count || is_folder)
        session->schedule = rh_session_read_schedule(
            session, request->schedule_count ? request->schedules[0] : winner.text, error);
    else if (wants_schedule)
        session->schedule = rh_schedule_baseline(graph, staged, &graph->arena, error);
    else
        return true;
    return session->schedule != NULL;
}
