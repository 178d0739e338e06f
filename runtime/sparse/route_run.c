/* Runs routes. */
#include "runtime/sparse/route.h"

#include <string.h>

/* The routes that have rounds to come. Two ranks that wait for two routes in opposite orders would
 * each hold the other up, so this cannot belong to any one handle. */
static _Thread_local rh_route *listed;

static void note(rh_route *route, int status) {
    if (route->status == MPI_SUCCESS) route->status = status;
}

static void pack(rh_route *route, const rh_move *move) {
    const rh_buffer *block = &move->block;
    if (block->type == MPI_PACKED)
        memcpy(move->packed, block->address, (size_t)move->bytes);
    else
        note(route, MPI_Pack(block->address, block->count, block->type, move->packed, move->bytes,
                             &(int){0}, route->comm));
}

static void unpack(rh_route *route, const rh_move *move) {
    const rh_buffer *block = &move->block;
    if (block->type == MPI_PACKED)
        memcpy(block->address, move->packed, (size_t)move->bytes);
    else
        note(route, MPI_Unpack(move->packed, move->bytes, &(int){0}, block->address, block->count,
                               block->type, route->comm));
}

static inline int post(const rh_leg *leg, MPI_Comm comm, MPI_Request *request) {
    const rh_buffer *b = &leg->buffer;
    if (leg->is_persistent) return MPI_Start(request);
    *request = MPI_REQUEST_NULL;
    return leg->sends ? MPI_Isend(b->address, b->count, b->type, b->peer, leg->tag, comm, request)
                      : MPI_Irecv(b->address, b->count, b->type, b->peer, leg->tag, comm, request);
}

static void begin_round(rh_route *route, rh_chain *chain) {
    const rh_leg *legs = chain->legs;
    for (; chain->posted < chain->count && legs[chain->posted].round == legs[chain->done].round;
         chain->posted++) {
        const rh_leg *leg = &legs[chain->posted];
        for (int i = 0; leg->sends && i < leg->move_count; i++) pack(route, &leg->moves[i]);
        note(route, post(leg, route->comm, &chain->requests[chain->posted]));
    }
}

static void end_round(rh_route *route, rh_chain *chain) {
    for (; chain->done < chain->posted; chain->done++) {
        const rh_leg *leg = &chain->legs[chain->done];
        for (int i = 0; !leg->sends && i < leg->move_count; i++) unpack(route, &leg->moves[i]);
    }
}

/* For few requests this is quicker than MPI_Waitall(). */
static int wait_each(int count, MPI_Request *requests) {
    int status = MPI_SUCCESS;
    for (int i = 0; i < count && status == MPI_SUCCESS; i++)
        status = MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    return status;
}

/* Goes through the rounds that are over, or if it `blocks` through all. */
static void advance(rh_route *route, rh_chain *chain, bool blocks) {
    /* GCC takes MPICH's constant for an array of no elements, unless it cannot see through. */
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
    while (chain->done < chain->count) {
        int count = chain->posted - chain->done;
        MPI_Request *requests = chain->requests + chain->done;
        int over = 1;
        int status =
            blocks ? wait_each(count, requests) : MPI_Testall(count, requests, &over, no_statuses);
        note(route, status);
        if (!over && status == MPI_SUCCESS) return;
        end_round(route, chain);
        begin_round(route, chain);
    }
}

static bool has_rounds_to_come(const rh_route *route) {
    return route->chains[0].posted < route->chains[0].count ||
           route->chains[1].posted < route->chains[1].count;
}

static void advance_chains(rh_route *route, bool blocks) {
    advance(route, &route->chains[0], blocks);
    if (route->chains[1].count) advance(route, &route->chains[1], blocks);
}

bool rh_routes_are_moving(void) { return listed != NULL; }

void rh_routes_advance(void) {
    for (rh_route **link = &listed; *link;) {
        rh_route *route = *link;
        advance_chains(route, false);
        if (has_rounds_to_come(route))
            link = &route->next_listed;
        else
            *link = route->next_listed;
    }
}

/* For one small edge, the bookkeeping of rounds would be a few percent of the whole call. */
static int start_directly(rh_route *route) {
    rh_chain *chain = route->chains;
    for (int i = 0; i < chain->count; i++)
        note(route, post(&chain->legs[i], route->comm, &chain->requests[i]));
    chain->done = 0;
    chain->posted = chain->count;
    return route->status;
}

static int wait_directly(rh_route *route) {
    rh_chain *chain = route->chains;
    note(route, wait_each(chain->count - chain->done, chain->requests + chain->done));
    chain->done = chain->count;
    return route->status;
}

int rh_route_start(rh_route *route) {
    route->status = MPI_SUCCESS;
    if (route->is_direct) return start_directly(route);
    for (rh_chain *chain = route->chains; chain < route->chains + RH_CHAIN_COUNT; chain++) {
        chain->done = chain->posted = 0;
        begin_round(route, chain);
    }
    if (has_rounds_to_come(route)) {
        route->next_listed = listed;
        listed = route;
    }
    return route->status;
}

int rh_route_test(rh_route *route, bool *done) {
    rh_routes_advance();
    if (!has_rounds_to_come(route)) advance_chains(route, false);
    *done = route->chains[0].done == route->chains[0].count &&
            route->chains[1].done == route->chains[1].count;
    return route->status;
}

int rh_route_wait(rh_route *route) {
    if (route->is_direct && !listed) return wait_directly(route);
    for (bool done = false; listed && !done;) rh_route_test(route, &done);
    advance_chains(route, true);
    return route->status;
}

/* MPI_Testall would do, but MPICH 4.0 aborts in it on a collective's request. */
int rh_routes_await(int count, MPI_Request *requests) {
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
    for (int finished = 0, done = 0; listed && finished < count; finished += done != 0) {
        rh_routes_advance();
        int status = MPI_Test(&requests[finished], &done, MPI_STATUS_IGNORE);
        if (status != MPI_SUCCESS) return status;
    }
    return MPI_Waitall(count, requests, no_statuses);
}
