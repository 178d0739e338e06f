/* The calls that send, receive and probe. */
#include "intercept/record/record.h"

static void note_send(const void *buffer, MPI_Count count, MPI_Datatype type, int to, int tag,
                      rh_context c, rh_mode mode, MPI_Request request) {
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size_x(type, &size);
    rh_envelope sent = {c.outgoing, (uint64_t)(size * count), c.rank, rh_peer(to), tag, 0};
    if (size && to != MPI_PROC_NULL)
        sent.packing_mb_per_s =
            rh_packing_mb_per_s(mode == RH_MODE_PERSISTENT ? NULL : buffer, count, type);
    rh_log_operation(RH_RECORD_SEND, mode, RH_KEY(request), &sent);
}

/* The source and tag come with the request's end. */
static void note_posted(rh_context c, int32_t packing, rh_mode mode, MPI_Request request) {
    rh_log_operation(
        RH_RECORD_RECEIVE, mode, RH_KEY(request),
        &(rh_envelope){.context = c.incoming, .self = c.rank, .packing_mb_per_s = packing});
}

static void note_received(MPI_Comm comm, int32_t packing, const MPI_Status *status) {
    rh_context c = rh_context_of(comm);
    rh_log_operation(RH_RECORD_RECEIVE, RH_MODE_BLOCKING, 0,
                     &(rh_envelope){c.incoming, 0, c.rank, rh_peer(status->MPI_SOURCE),
                                    status->MPI_TAG, packing});
}

// clang-format off
/* N is the type of counts. */
#define MESSAGES(c, name, ...) RH_WRAP_COUNTED(c, name, RH_ACTIVITY_MESSAGES, __VA_ARGS__)
#define NOTE_SEND(mode, request) \
    note_send(out, count, type, to, tag, rh_context_of(comm), mode, request)
#define UNPACKING rh_packing_mb_per_s(NULL, in_count, in_type)
#define OUT(N) const void *out, N count, MPI_Datatype type, int to, int tag
#define SENT out, count, type, to, tag
#define IN(N) void *in, N in_count, MPI_Datatype in_type, int from, int in_tag
#define RECEIVED in, in_count, in_type, from, in_tag
#define IN_AND_OUT(N) void *out, N count, MPI_Datatype type, int to, int tag, int from, int in_tag
#define REPLACED out, count, type, to, tag, from, in_tag

#define SEND_WITH_REQUEST(c, N, name, mode) \
    MESSAGES(c, name, (OUT(N), MPI_Comm comm, MPI_Request *request), (SENT, comm, request), \
             NOTE_SEND(mode, *request))
#define SENDS(c, N, blocking, immediate) \
    MESSAGES(c, blocking, (OUT(N), MPI_Comm comm), (SENT, comm), \
             NOTE_SEND(RH_MODE_BLOCKING, MPI_REQUEST_NULL)) \
    SEND_WITH_REQUEST(c, N, immediate, RH_MODE_IMMEDIATE) \
    SEND_WITH_REQUEST(c, N, blocking##_init, RH_MODE_PERSISTENT)
#define RECEIVE_WITH_REQUEST(c, N, name, mode) \
    MESSAGES(c, name, (IN(N), MPI_Comm comm, MPI_Request *request), (RECEIVED, comm, request), \
             note_posted(rh_context_of(comm), UNPACKING, mode, *request))

/* The status is needed even where the program ignores it. */
#define RECEIVING(c, name, parameters, arguments, packing, note) \
    RH_API int MPI_##name##c(RH_SPREAD parameters, MPI_Status *status) { \
        MPI_Status own; \
        if (status == MPI_STATUS_IGNORE) status = &own; \
        rh_log_call("MPI_" #name, RH_ACTIVITY_MESSAGES, RH_CALLER); \
        int result = PMPI_##name##c(RH_SPREAD arguments, status); \
        if (result == MPI_SUCCESS) (note), note_received(comm, packing, status); \
        rh_log_end(); \
        return result; \
    }

#define CALLS_WITH_DATA(c, N, AT) \
    SENDS(c, N, Send, Isend) \
    SENDS(c, N, Ssend, Issend) \
    SENDS(c, N, Rsend, Irsend) \
    SENDS(c, N, Bsend, Ibsend) \
    RECEIVE_WITH_REQUEST(c, N, Irecv, RH_MODE_IMMEDIATE) \
    RECEIVE_WITH_REQUEST(c, N, Recv_init, RH_MODE_PERSISTENT) \
    RECEIVING(c, Recv, (IN(N), MPI_Comm comm), (RECEIVED, comm), UNPACKING, (void)0) \
    RECEIVING(c, Sendrecv, (OUT(N), IN(N), MPI_Comm comm), (SENT, RECEIVED, comm), UNPACKING, \
              NOTE_SEND(RH_MODE_BLOCKING, MPI_REQUEST_NULL)) \
    RECEIVING(c, Sendrecv_replace, (IN_AND_OUT(N), MPI_Comm comm), (REPLACED, comm), \
              rh_packing_mb_per_s(NULL, count, type), NOTE_SEND(RH_MODE_BLOCKING, MPI_REQUEST_NULL)) \
    MESSAGES(c, Mrecv, \
             (void *in, N count, MPI_Datatype type, MPI_Message *message, MPI_Status *status), \
             (in, count, type, message, status), (void)0) \
    MESSAGES(c, Imrecv, \
             (void *in, N count, MPI_Datatype type, MPI_Message *message, MPI_Request *request), \
             (in, count, type, message, request), (void)0)
RH_FOR_EACH_COUNT(CALLS_WITH_DATA)

#ifdef RH_HAS_MPI_ISENDRECV
#define NOTE_EXCHANGE \
    (NOTE_SEND(RH_MODE_IMMEDIATE, *request), \
     note_posted(rh_context_of(comm), 0, RH_MODE_IMMEDIATE, *request), \
     rh_exchange_keep(*request, from, in_tag))
#define EXCHANGES(c, N, AT) \
    MESSAGES(c, Isendrecv, (OUT(N), IN(N), MPI_Comm comm, MPI_Request *request), \
             (SENT, RECEIVED, comm, request), NOTE_EXCHANGE) \
    MESSAGES(c, Isendrecv_replace, (IN_AND_OUT(N), MPI_Comm comm, MPI_Request *request), \
             (REPLACED, comm, request), NOTE_EXCHANGE)
RH_FOR_EACH_COUNT(EXCHANGES)
#endif

#ifdef RH_HAS_MPI_PSEND_INIT
/* Partitioned messages match only each other. */
static rh_context partitioned_context_of(MPI_Comm comm) {
    rh_context c = rh_context_of(comm);
    return (rh_context){~c.outgoing, ~c.incoming, c.rank};
}

#define PARTS int parts, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, \
    MPI_Info info, MPI_Request *request
MESSAGES(, Psend_init, (void *out, PARTS),
         (out, parts, count, type, peer, tag, comm, info, request),
         note_send(NULL, parts * count, type, peer, tag, partitioned_context_of(comm),
                   RH_MODE_PERSISTENT, *request))
MESSAGES(, Precv_init, (void *in, PARTS), (in, parts, count, type, peer, tag, comm, info, request),
         note_posted(partitioned_context_of(comm), 0, RH_MODE_PERSISTENT, *request))
MESSAGES(, Pready, (int part, MPI_Request request), (part, request), (void)0)
MESSAGES(, Pready_range, (int first, int last, MPI_Request request), (first, last, request),
         (void)0)
MESSAGES(, Pready_list, (int count, int parts[], MPI_Request request), (count, parts, request),
         (void)0)
RH_WRAP_POLL(Parrived, (MPI_Request request, int part, int *flag), (request, part, flag), *flag)
#endif

MESSAGES(, Probe, (int from, int tag, MPI_Comm comm, MPI_Status *status), (from, tag, comm, status),
         (void)0)
RH_WRAP_POLL(Iprobe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
             (from, tag, comm, flag, status), *flag)

/* A matching probe takes the message, so it counts as the receive. */
RECEIVING(, Mprobe, (int from, int tag, MPI_Comm comm, MPI_Message *message),
          (from, tag, comm, message), 0, (void)0)
// clang-format on

RH_API int MPI_Improbe(int from, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                       MPI_Status *status) {
    MPI_Status own;
    if (status == MPI_STATUS_IGNORE) status = &own;
    rh_log_poll(__func__, RH_CALLER);
    int result = PMPI_Improbe(from, tag, comm, flag, message, status);
    bool has_found = result == MPI_SUCCESS && *flag;
    if (has_found) note_received(comm, 0, status);
    rh_log_poll_end(has_found);
    return result;
}
