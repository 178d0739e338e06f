/* The calls that start, complete and free requests. Which operation a handle stands for is left to
 * the reader of the trace. */
#include "base/map.h"
#include "intercept/record/record.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FEW = 64 };

static atomic_bool has_cancelled;

/* A request of MPI_Isendrecv, which stands for two operations. */
typedef struct {
    rh_map_item node;
    int source, tag;
} exchange;

static rh_map exchanges;
static atomic_int exchange_count; /* spares most programs the lock */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void rh_exchange_keep(MPI_Request request, int source, int tag) {
    exchange *e = rh_reallocate(NULL, 1, sizeof *e);
    if (!e) return;
    *e = (exchange){.source = source, .tag = tag};
    pthread_mutex_lock(&lock);
    bool is_kept = rh_map_put(&exchanges, RH_KEY(request), &e->node);
    exchange_count += is_kept;
    pthread_mutex_unlock(&lock);
    if (!is_kept) free(e);
}

/* Returns whether the request was kept, and forgets it. Then it also sets the source and the tag
 * that were no wildcards, since some MPIs leave them out of the status. */
static bool take_exchange(MPI_Request request, int *source, int *tag) {
    if (!exchange_count) return false;
    pthread_mutex_lock(&lock);
    exchange *e = rh_map_take(&exchanges, RH_KEY(request));
    pthread_mutex_unlock(&lock);
    if (!e) return false;
    exchange_count--;
    if (e->source != MPI_ANY_SOURCE) *source = e->source;
    if (e->tag != MPI_ANY_TAG) *tag = e->tag;
    free(e);
    return true;
}

/* The handles as they were before the call, and the statuses that the program may not want. */
typedef struct {
    MPI_Request *handles; /* NULL if there was no memory */
    MPI_Status *statuses;
    int count;
    void *heap;
    MPI_Request few_handles[FEW];
    MPI_Status few_statuses[FEW];
} batch;

static void remember(batch *b, int count, const MPI_Request *requests, MPI_Status *statuses,
                     bool is_ignored) {
    size_t length = count > 0 && requests ? (size_t)count : 0;
    b->heap =
        length > FEW ? rh_reallocate(NULL, length, sizeof(MPI_Request) + sizeof *statuses) : NULL;
    MPI_Status *room = length > FEW ? b->heap : b->few_statuses;
    b->count = (int)length;
    b->statuses = is_ignored && room ? room : statuses;
    b->handles = length <= FEW ? b->few_handles : room ? (void *)(room + length) : NULL;
    if (b->handles && length)
        memcpy((void *)b->handles, (const void *)requests, length * sizeof(MPI_Request));
}

static void note_done(MPI_Request request, const MPI_Status *status) {
    if (request == MPI_REQUEST_NULL) return;
    int is_cancelled = 0;
    if (has_cancelled) PMPI_Test_cancelled(status, &is_cancelled);
    int source = status->MPI_SOURCE, tag = status->MPI_TAG;
    int operation_count = take_exchange(request, &source, &tag) ? 2 : 1;
    for (int i = 0; i < operation_count; i++)
        rh_log_operation(RH_RECORD_DONE, RH_MODE_BLOCKING, RH_KEY(request),
                         &(rh_envelope){.peer = is_cancelled ? -1 : rh_peer(source), .tag = tag});
}

/* Notes the first `count` statuses, of the requests at `indices` or else in order. Frees the batch.
 */
static void note_batch(batch *b, int count, const int *indices) {
    for (int i = 0; b->handles && i < count && i < b->count; i++)
        note_done(b->handles[indices ? indices[i] : i], &b->statuses[i]);
    free(b->heap);
}

/* `done` is how many requests a call that succeeded has completed, or MPI_UNDEFINED. */
#define COMPLETION(name, is_poll, parameters, arguments, count, ignored, done, indices) \
    RH_API int MPI_##name(RH_SPREAD parameters, MPI_Status *statuses) {                 \
        batch b;                                                                        \
        remember(&b, count, requests, statuses, statuses == (ignored));                 \
        (is_poll) ? rh_log_poll(__func__, RH_CALLER)                                    \
                  : rh_log_call(__func__, RH_ACTIVITY_MESSAGES, RH_CALLER);             \
        int result = PMPI_##name(RH_SPREAD arguments, b.statuses);                      \
        int done_count = result == MPI_SUCCESS ? (done) : 0;                            \
        if (done_count == MPI_UNDEFINED) done_count = 0;                                \
        note_batch(&b, done_count, indices);                                            \
        (is_poll) ? rh_log_poll_end(done_count > 0) : rh_log_end();                     \
        return result;                                                                  \
    }

// clang-format off
COMPLETION(Wait, false, (MPI_Request *requests), (requests), 1, MPI_STATUS_IGNORE, 1, NULL)
COMPLETION(Test, true, (MPI_Request *requests, int *flag), (requests, flag),
           1, MPI_STATUS_IGNORE, *flag != 0, NULL)
COMPLETION(Waitall, false, (int count, MPI_Request requests[]), (count, requests),
           count, MPI_STATUSES_IGNORE, count, NULL)
COMPLETION(Testall, true, (int count, MPI_Request requests[], int *flag), (count, requests, flag),
           count, MPI_STATUSES_IGNORE, *flag ? count : 0, NULL)
COMPLETION(Waitany, false, (int count, MPI_Request requests[], int *index),
           (count, requests, index), count, MPI_STATUS_IGNORE, *index != MPI_UNDEFINED, index)
COMPLETION(Testany, true, (int count, MPI_Request requests[], int *index, int *flag),
           (count, requests, index, flag),
           count, MPI_STATUS_IGNORE, *flag && *index != MPI_UNDEFINED, index)
COMPLETION(Waitsome, false, (int count, MPI_Request requests[], int *done, int indices[]),
           (count, requests, done, indices), count, MPI_STATUSES_IGNORE, *done, indices)
COMPLETION(Testsome, true, (int count, MPI_Request requests[], int *done, int indices[]),
           (count, requests, done, indices), count, MPI_STATUSES_IGNORE, *done, indices)
// clang-format on

RH_API int MPI_Request_free(MPI_Request *request) {
    rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI, RH_CALLER);
    bool is_exchange = request && take_exchange(*request, &(int){0}, &(int){0});
    for (int i = 0; request && i <= is_exchange; i++)
        rh_log_operation(RH_RECORD_FREE, RH_MODE_BLOCKING, RH_KEY(*request), NULL);
    int result = PMPI_Request_free(request);
    rh_log_end();
    return result;
}

static void note_started(int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++)
        rh_log_operation(RH_RECORD_START, RH_MODE_IMMEDIATE, RH_KEY(requests[i]), NULL);
}

// clang-format off
RH_WRAP(Start, RH_ACTIVITY_MESSAGES, (MPI_Request *request), (request), note_started(1, request))
RH_WRAP(Startall, RH_ACTIVITY_MESSAGES, (int count, MPI_Request requests[]), (count, requests),
        note_started(count, requests))
RH_WRAP(Cancel, RH_ACTIVITY_OTHER_MPI, (MPI_Request *request), (request), has_cancelled = true)

RH_WRAP_POLL(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status),
             (request, flag, status), *flag)
#ifdef RH_HAS_MPI_REQUEST_GET_STATUS_ALL
RH_WRAP_POLL(Request_get_status_all,
             (int count, MPI_Request requests[], int *flag, MPI_Status *statuses),
             (count, requests, flag, statuses), *flag)
RH_WRAP_POLL(Request_get_status_any,
             (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
             (count, requests, index, flag, status), *flag)
RH_WRAP_POLL(Request_get_status_some,
             (int count, MPI_Request requests[], int *done, int indices[],
              MPI_Status *statuses), (count, requests, done, indices, statuses), *done != 0)
#endif
