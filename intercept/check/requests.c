/* Follows requests, and checks how those of collective calls are used. */
#include "intercept/check/requests.h"

#include "base/clock.h"
#include "intercept/check/checksum.h"

#include <stdlib.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static const double HOLD_S = 1;

static rh_map followed;
static double followed_bytes;

double rh_pending_bytes(void) { return followed_bytes; }

rh_pending *rh_pending_take(MPI_Request request) { return rh_map_take(&followed, RH_KEY(request)); }

static bool deliver(rh_pending *p) {
    bool is_untouched = !p->shadow || rh_shadow_deliver(p->shadow);
    p->shadow = NULL;
    return is_untouched;
}

/* MPI gives two requests one handle only if both are complete. */
static void mark_as_twin(rh_pending *p) {
    p->is_ambiguous = true;
    deliver(p);
}

void rh_pending_put_back(MPI_Request request, rh_pending *p) {
    rh_pending *twin = rh_map_find(&followed, RH_KEY(request));
    if (twin) {
        mark_as_twin(twin);
        mark_as_twin(p);
    }
    rh_map_put(&followed, RH_KEY(request), &p->node);
}

void rh_pending_add(MPI_Request request, const rh_pending *pending) {
    rh_pending *p = RH_ALLOCATE(rh_pending, 1);
    *p = *pending;
    followed_bytes += p->bytes;
    rh_pending_put_back(request, p);
}

void rh_pending_free(rh_pending *p) {
    if (!p) return;
    followed_bytes -= p->bytes;
    rh_agreement_release(p->agreements[0]);
    rh_agreement_release(p->agreements[1]);
    rh_communicator_release(p->place.communicator);
    free(p);
}

static bool has_held_long(rh_pending *p) {
    if (p->held_since_s == 0) p->held_since_s = rh_clock_s();
    return rh_clock_s() - p->held_since_s > HOLD_S;
}

rh_readiness rh_pending_readiness(rh_pending *p) {
    for (int i = 0; i < 2 && p->is_active; i++) {
        rh_agreement_state state = p->agreements[i] ? p->agreements[i]->state : RH_PROCEED;
        if (state == RH_SKIP) return RH_ABANDONED;
        if (state == RH_DISPUTED || (state == RH_ADDING && !has_held_long(p))) return RH_HELD;
    }
    return RH_READY;
}

static void report_change(const rh_pending *p, rh_direction d) {
    rh_fault fault = {
        RH_FAULT_BUFFER_CHANGED,
        rh_phrase_of("writes to the %s buffer before the call has completed", rh_side_name(d))};
    rh_fault_raise(&fault, &p->place);
}

void rh_pending_complete(rh_pending *p) {
    if (p->is_active && !p->is_ambiguous && !rh_checksum_holds(p->watched, p->checksum))
        report_change(p, RH_SEND);
    if (!deliver(p)) report_change(p, RH_RECEIVE);
    p->is_active = false;
}

/* A persistent message to nobody would be simpler, but leaves MPICH 4.0 in a bad state. */
void rh_request_stand_in(MPI_Request *request, bool is_persistent) {
    if (!is_persistent) {
        PMPI_Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, rh_checker.comm, request);
        return;
    }
#if MPI_VERSION >= 4
    PMPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, request);
#elif defined OMPI_HAVE_MPI_EXT_PCOLLREQ
    PMPIX_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, request);
#endif
    rh_pending_add(*request, &(rh_pending){.comm = MPI_COMM_SELF, .is_persistent = true});
}

bool rh_pending_report_unfinished(void) {
    bool found = false;
    for (const rh_pending *p = NULL; (p = rh_map_next(&followed, p ? &p->node : NULL));) {
        if (!p->is_active || !p->place.communicator) continue;
        rh_fault fault = {RH_FAULT_UNFINISHED, {"reaches MPI_Finalize without waiting for it"}};
        rh_fault_publish(&fault, &p->place);
        found = true;
    }
    return found;
}

void rh_pending_forget_all(void) {
    for (const rh_node *item = NULL; (item = rh_map_next(&followed, NULL));)
        rh_pending_free(rh_map_take(&followed, item->key));
}

/* The collective request with this handle, if it cannot be taken for another. */
static rh_pending *collective_behind(const MPI_Request *request) {
    rh_pending *p = request ? rh_map_find(&followed, RH_KEY(*request)) : NULL;
    return p && p->place.communicator && (p->is_persistent || !p->is_ambiguous) ? p : NULL;
}

static bool require_inactive(const rh_pending *p, const char *call, const void *site) {
    if (!p || !p->is_active) return true;
    rh_fault fault = {RH_FAULT_ACTIVE_REQUEST, rh_phrase_of("calls %s on it", call)};
    rh_place place = p->place;
    place.site = site;
    rh_fault_raise(&fault, &place);
    return false;
}

RH_API int MPI_Request_free(MPI_Request *request) {
    if (!rh_checker_is_on() || !request) return PMPI_Request_free(request);
    rh_checker_lock();
    bool is_right = require_inactive(collective_behind(request), __func__, RH_SITE);
    rh_pending_free(rh_pending_take(*request));
    rh_checker_unlock();
    if (is_right) return PMPI_Request_free(request);
    *request = MPI_REQUEST_NULL;
    return MPI_ERR_REQUEST;
}

RH_API int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
    int result = PMPI_Request_get_status(request, flag, status);
    if (!rh_checker_is_on() || result != MPI_SUCCESS || !*flag) return result;
    rh_checker_lock();
    rh_pending *p = collective_behind(&request);
    if (p) rh_pending_complete(p);
    rh_checker_unlock();
    return result;
}

/* Ranks may start persistent calls in any order, so each has a series of agreements of its own. */
static void agree_on_start(rh_pending *p) {
    const rh_communicator *c = p->place.communicator;
    if (!c->is_shared || !rh_checker_talks()) return;
    rh_statement statement = rh_statement_at(p->place);
    rh_agreement_release(p->agreements[1]);
    p->agreements[1] = rh_agreement_begin(&statement, rh_hash(~c->id, (uint64_t)p->place.number),
                                          ++p->start_count, false, false);
}

static bool start(MPI_Request *request, const char *call, const void *site) {
    rh_checker_lock();
    rh_pending *p = collective_behind(request);
    bool is_right = require_inactive(p, call, site);
    if (p && is_right) {
        p->is_active = true;
        p->held_since_s = 0;
        p->checksum = rh_checksum(p->watched);
        agree_on_start(p);
    }
    rh_checker_unlock();
    return is_right;
}

RH_API int MPI_Start(MPI_Request *request) {
    if (rh_checker_is_on() && !start(request, __func__, RH_SITE)) return MPI_ERR_REQUEST;
    return PMPI_Start(request);
}

RH_API int MPI_Startall(int count, MPI_Request array_of_requests[]) {
    for (int i = 0; rh_checker_is_on() && array_of_requests && i < count; i++)
        if (!start(&array_of_requests[i], __func__, RH_SITE)) return MPI_ERR_REQUEST;
    return PMPI_Startall(count, array_of_requests);
}
