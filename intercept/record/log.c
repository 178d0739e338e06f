/* Each thread appends records to a block of its own. */
#include "intercept/record/record.h"

#include "base/memory.h"
#include "base/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BETWEEN_POLLS_NS = 1000, MOST_POLLS = 1 << 30 };

/* A shorter stretch is not worth asking the system about. Where each rank has a core, the asking
 * must cost next to nothing, and only another process's whole turn matters. */
enum { LEAST_WITHOUT_CORE_NS = 20000, LEAST_WITHOUT_OWN_CORE_NS = 500000 };

typedef struct lane {
    rh_lane_block *block;
    char *next, *end; /* both NULL once there is no room */
    uint32_t number;
    rh_record *fruitless; /* the end of such a poll, if nothing was recorded since */
    const void *poll;     /* its caller */
    uint32_t poll_count;
    bool communicates; /* in the innermost call */
    int delay_source;
    int64_t last_ns, delay_ns, work_delay_ns; /* the second as of the first; the third unlogged */
    uint64_t names[RH_NAME_SLOTS];            /* what each slot stands for now */
    struct lane *idle; /* the next in the list of those whose threads have ended */
} lane;

static _Thread_local lane *own __attribute__((tls_model("initial-exec")));
static atomic_bool is_started, has_own_core, has_no_peers;
static atomic_int least_watched_ns; /* 0 while cores are not watched */
static pthread_key_t thread_end;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lane *idle_lanes;
static uint32_t lane_count;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void take_block(lane *l) {
    l->block = rh_trace_file_next_block(l->block, l->number);
    l->next = l->block ? (char *)(l->block + 1) : NULL;
    l->end = l->block ? (char *)l->block + RH_BLOCK_BYTES : NULL;
}

/* A later thread takes the lane over, so that short-lived threads do not add up. */
static void retire(void *ended) {
    lane *l = ended;
    own = NULL;
    if (l->delay_source > 0) close(l->delay_source);
    l->delay_source = 0;
    l->last_ns = 0;
    pthread_mutex_lock(&lock);
    l->idle = idle_lanes;
    idle_lanes = l;
    pthread_mutex_unlock(&lock);
}

static void adopt_lane(void) {
    pthread_mutex_lock(&lock);
    own = idle_lanes;
    if (own) {
        idle_lanes = own->idle;
    } else if (lane_count < RH_MAX_LANES_A_RANK && (own = rh_reallocate(NULL, 1, sizeof *own))) {
        memset(own, 0, sizeof *own);
        own->number = lane_count++;
        take_block(own);
    }
    pthread_mutex_unlock(&lock);
    pthread_setspecific(thread_end, own);
}

/* NULL if this thread records nothing. */
static inline lane *own_lane(void) {
    if (!own && is_started) adopt_lane();
    return own && own->next ? own : NULL;
}

/* The type is stored last, so that a kill leaves no half record. */
static inline rh_record *append(lane *l, rh_record record, const void *rest, size_t rest_bytes) {
    size_t bytes = sizeof record + rest_bytes;
    if (l->next && (size_t)(l->end - l->next) < bytes) take_block(l);
    l->fruitless = NULL;
    if (!l->next) return NULL;
    rh_record *stored = (void *)l->next;
    l->next += bytes;
    if (rest) memcpy(stored + 1, rest, rest_bytes);
    stored->value = record.value;
    stored->wide = record.wide;
    atomic_signal_fence(memory_order_release);
    stored->type = record.type;
    return stored;
}

static void define(lane *l, uint32_t slot, const char *name, rh_activity activity) {
    rh_name_record record;
    size_t bytes = rh_name_record_fill(&record, name, activity);
    append(l, (rh_record){RH_RECORD_NAME, slot, (int64_t)bytes}, &record, bytes);
}

/* Asks again if the thread lost its core over the asking, since the two times must agree. */
static int64_t note_delay(lane *l, int64_t time_ns) {
    int64_t asked_ns, delay_ns;
    int tries = 3;
    do {
        asked_ns = time_ns;
        delay_ns = rh_time_without_core_ns(&l->delay_source);
        time_ns = now_ns();
    } while (time_ns - asked_ns > LEAST_WITHOUT_CORE_NS && --tries);
    if (l->last_ns && !l->communicates) l->work_delay_ns += delay_ns - l->delay_ns;
    l->delay_ns = delay_ns;
    return time_ns;
}

/* The time of a beginning or an end. */
static inline int64_t stamp(lane *l) {
    int64_t time_ns = now_ns();
    int least_ns = least_watched_ns;
    if (!least_ns) return time_ns;
    if (time_ns - l->last_ns > least_ns) time_ns = note_delay(l, time_ns);
    return l->last_ns = time_ns;
}

static inline void log_delay(lane *l) {
    if (l->work_delay_ns > least_watched_ns)
        append(l, (rh_record){RH_RECORD_NO_CORE, has_own_core, l->work_delay_ns}, NULL, 0);
    l->work_delay_ns = 0;
}

void rh_log_watch_cores(bool is_crowded, bool is_alone) {
    has_no_peers = is_alone;
    has_own_core = !is_crowded;
    if (is_crowded || rh_scheduler_keeps_delays())
        least_watched_ns = is_crowded ? LEAST_WITHOUT_CORE_NS : LEAST_WITHOUT_OWN_CORE_NS;
}

static inline void begin(lane *l, uint64_t key, const char *name, rh_activity activity,
                         const void *site, int64_t time_ns) {
    uint32_t slot = key % RH_NAME_SLOTS;
    if (l->names[slot] != key) {
        define(l, slot, name, activity);
        if (site) append(l, (rh_record){RH_RECORD_SITE, slot, (int64_t)(uintptr_t)site}, NULL, 0);
        if (site) rh_site_keep(site);
    }
    l->names[slot] = key;
    log_delay(l);
    l->communicates = activity == RH_ACTIVITY_MESSAGES || activity == RH_ACTIVITY_COLLECTIVE;
    append(l, (rh_record){RH_RECORD_BEGIN, slot, time_ns}, NULL, 0);
}

static inline void begin_call(lane *l, const char *name, rh_activity activity, const void *caller,
                              int64_t time_ns) {
    const void *site = caller ? rh_fortran_caller(caller) : NULL;
    begin(l, rh_hash((uintptr_t)name << 20, (uintptr_t)site), name, activity, site, time_ns);
}

void rh_log_call(const char *name, rh_activity activity, const void *caller) {
    lane *l = own_lane();
    if (!l) return;
    begin_call(l, name, activity, caller, stamp(l));
    l->communicates &= !has_no_peers;
}

void rh_log_region(const char *name) {
    lane *l = own_lane();
    if (!l) return;
    uint64_t key = 0, word = 0;
    for (size_t left = strlen(name), taken; left; left -= taken) {
        taken = left < sizeof word ? left : sizeof word;
        memcpy(&word, name + left - taken, taken);
        key = rh_hash(key, word);
    }
    begin(l, rh_hash(key, strlen(name)), name, RH_ACTIVITY_WORK, NULL, stamp(l));
}

void rh_log_end(void) {
    lane *l = own_lane();
    if (!l) return;
    int64_t time_ns = stamp(l);
    log_delay(l);
    append(l, (rh_record){RH_RECORD_END, 1, time_ns}, NULL, 0);
    l->communicates = false;
}

void rh_log_poll(const char *name, const void *caller) {
    lane *l = own_lane();
    if (!l) return;
    int64_t time_ns = stamp(l);
    if (l->fruitless && l->poll == caller && time_ns - l->fruitless->wide < MOST_BETWEEN_POLLS_NS &&
        l->poll_count < MOST_POLLS) {
        l->next = (char *)l->fruitless;
        *l->fruitless = (rh_record){0};
        l->fruitless = NULL;
        l->poll_count++;
        l->communicates = true;
        return;
    }
    begin_call(l, name, RH_ACTIVITY_MESSAGES, caller, time_ns);
    l->poll = caller;
    l->poll_count = 1;
}

void rh_log_poll_end(bool has_found) {
    lane *l = own_lane();
    if (!l) return;
    rh_record *end = append(l, (rh_record){RH_RECORD_END, l->poll_count, stamp(l)}, NULL, 0);
    l->communicates = false;
    if (!has_found) l->fruitless = end;
}

void rh_log_operation(rh_record_type type, rh_mode mode, uint64_t request,
                      const rh_envelope *envelope) {
    lane *l = own_lane();
    if (l)
        append(l, (rh_record){type, mode, (int64_t)request}, envelope,
               envelope ? sizeof *envelope : 0);
}

void rh_log_sized(rh_record_type type, const void *rest, size_t bytes) {
    lane *l = own_lane();
    if (l) append(l, (rh_record){type, 0, (int64_t)bytes}, rest, bytes);
}

static void stop_recording(void) {
    is_started = false;
    own = NULL;
}

void rh_log_start(void) {
    if (is_started || pthread_key_create(&thread_end, retire) != 0) return;
    pthread_atfork(NULL, NULL, stop_recording);
    rh_trace_file_open();
    is_started = true;
}

__attribute__((destructor)) static void stop(void) {
    if (own && own->next) rh_trace_file_trim(own->block, (size_t)(own->next - (char *)own->block));
    stop_recording();
}
