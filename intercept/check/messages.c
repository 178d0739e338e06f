/* The wrappers of point-to-point calls. They check nothing, but let the watchdog see their waits.
 */
#include "intercept/check/requests.h"
#include "intercept/check/waiting.h"

typedef struct {
    MPI_Comm comm;
    rh_direction direction;
    int peer, count;
    MPI_Datatype type;
} message;

static double bytes_of(const message *m) {
    MPI_Count size = 0;
    if (m->count > 0) PMPI_Type_size_x(m->type, &size);
    return (double)size * m->count;
}

static void describe(const rh_wait *wait, rh_whereabouts *w) {
    const message *m = wait->subject;
    rh_wait_describe_message(wait, m->comm, m->direction, m->peer, w);
    w->bytes = bytes_of(m);
}

static rh_wait wait_for(const message *m, const char *call, const void *site) {
    return (rh_wait){.call = call, .site = site, .describe = describe, .subject = m};
}

/* `result` is that of posting the request. */
static int finish(int result, MPI_Request *request, MPI_Status *status, rh_wait wait) {
    int is_done = false;
    while (result == MPI_SUCCESS &&
           (result = PMPI_Test(request, &is_done, status)) == MPI_SUCCESS && !is_done)
        rh_wait_poll(&wait);
    rh_wait_end(&wait);
    return result;
}

static bool is_watched(int peer) { return rh_checker_talks() && peer != MPI_PROC_NULL; }

/* Then sends wait for their receives, and a program that needs them buffered shows its deadlock. */
static bool is_strict(void) { return rh_checker_is_on() && rh_checker.level == RH_LEVEL_STRICT; }

#define SENDING(function, post)                                                                   \
    RH_API int function(const void *buf, int count, MPI_Datatype type, int dest, int tag,         \
                        MPI_Comm comm) {                                                          \
        if (!is_watched(dest)) return P##function(buf, count, type, dest, tag, comm);             \
        MPI_Request request;                                                                      \
        return finish((post)(buf, count, type, dest, tag, comm, &request), &request,              \
                      MPI_STATUS_IGNORE,                                                          \
                      wait_for(&(message){comm, RH_SEND, dest, count, type}, __func__, RH_SITE)); \
    }

SENDING(MPI_Send, is_strict() ? PMPI_Issend : PMPI_Isend)
SENDING(MPI_Ssend, PMPI_Issend)
SENDING(MPI_Rsend, PMPI_Irsend)

static int receive(void *buffer, message m, int tag, MPI_Status *status, const char *call,
                   const void *site) {
    if (!is_watched(m.peer)) return PMPI_Recv(buffer, m.count, m.type, m.peer, tag, m.comm, status);
    MPI_Request request;
    return finish(PMPI_Irecv(buffer, m.count, m.type, m.peer, tag, m.comm, &request), &request,
                  status, wait_for(&m, call, site));
}

RH_API int MPI_Recv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                    MPI_Status *status) {
    return receive(buf, (message){comm, RH_RECEIVE, source, count, type}, tag, status, __func__,
                   RH_SITE);
}

RH_API int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest,
                        int sendtag, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                        int source, int recvtag, MPI_Comm comm, MPI_Status *status) {
    if (!rh_checker_talks())
        return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                             recvtype, source, recvtag, comm, status);
    /* The send goes first, so that a receive is not left posted if the send is refused. */
    MPI_Request sending;
    int result = PMPI_Isend(sendbuf, sendcount, sendtype, dest, sendtag, comm, &sending);
    if (result != MPI_SUCCESS) return result;
    int received = receive(recvbuf, (message){comm, RH_RECEIVE, source, recvcount, recvtype},
                           recvtag, status, __func__, RH_SITE);
    result =
        finish(result, &sending, MPI_STATUS_IGNORE,
               wait_for(&(message){comm, RH_SEND, dest, sendcount, sendtype}, __func__, RH_SITE));
    return received == MPI_SUCCESS ? result : received;
}

/* Matches the message if there is a `matched` to set. */
static int probe(const message *m, int tag, MPI_Message *matched, MPI_Status *status,
                 rh_wait wait) {
    int result = MPI_SUCCESS;
    for (int is_found = false;; rh_wait_poll(&wait)) {
        result = matched ? PMPI_Improbe(m->peer, tag, m->comm, &is_found, matched, status)
                         : PMPI_Iprobe(m->peer, tag, m->comm, &is_found, status);
        if (result != MPI_SUCCESS || is_found) break;
    }
    rh_wait_end(&wait);
    return result;
}

RH_API int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status) {
    if (!is_watched(source)) return PMPI_Probe(source, tag, comm, status);
    message m = {comm, RH_RECEIVE, source, 0, MPI_BYTE};
    return probe(&m, tag, NULL, status, wait_for(&m, __func__, RH_SITE));
}

RH_API int MPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *matched,
                      MPI_Status *status) {
    if (!is_watched(source) || !matched) return PMPI_Mprobe(source, tag, comm, matched, status);
    message m = {comm, RH_RECEIVE, source, 0, MPI_BYTE};
    return probe(&m, tag, matched, status, wait_for(&m, __func__, RH_SITE));
}

static int follow(int result, const MPI_Request *request, message m) {
    if (result != MPI_SUCCESS || !is_watched(m.peer)) return result;
    rh_pending pending = {
        .bytes = bytes_of(&m), .comm = m.comm, .direction = m.direction, .peer = m.peer};
    rh_checker_lock();
    rh_pending_add(*request, &pending);
    rh_checker_unlock();
    return result;
}

#define POSTING(function, post, buffer_type, direction)                                   \
    RH_API int function(buffer_type buf, int count, MPI_Datatype type, int peer, int tag, \
                        MPI_Comm comm, MPI_Request *request) {                            \
        return follow((post)(buf, count, type, peer, tag, comm, request), request,        \
                      (message){comm, direction, peer, count, type});                     \
    }

POSTING(MPI_Isend, is_strict() ? PMPI_Issend : PMPI_Isend, const void *, RH_SEND)
POSTING(MPI_Issend, PMPI_Issend, const void *, RH_SEND)
POSTING(MPI_Send_init, is_strict() ? PMPI_Ssend_init : PMPI_Send_init, const void *, RH_SEND)
POSTING(MPI_Ssend_init, PMPI_Ssend_init, const void *, RH_SEND)
POSTING(MPI_Irecv, PMPI_Irecv, void *, RH_RECEIVE)
POSTING(MPI_Recv_init, PMPI_Recv_init, void *, RH_RECEIVE)
