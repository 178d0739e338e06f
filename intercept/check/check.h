/* The checker: finds collective calls that are wrong, or on which the ranks disagree.
 *
 * A wrapper (wrappers/) first checks what this rank can tell alone (arguments/), with what is known
 * of the program's communicators, types and operators (objects/). It then makes a summary of the
 * call, and the ranks add up their summaries' digests with messages of their own. Only if the sum
 * shows a mismatch do they send the call's details to one rank, which finds the cause (agreement/).
 * Every wait polls, so that those messages move and a watchdog can tell a deadlock from a late rank
 * (waiting/). A fault becomes a finding, with the line of its call (report.c, source.c).
 *
 * All functions of the checker expect its lock
 * held, unless they say that they take it.
 *
 * The summaries travel on a private communicator or, within a node, through shared memory. Every
 * send adds a term that its receive takes away, so the vector forms need no more messages than
 * the others. A type is analysed once, into a fingerprint that does not depend on the count, and
 * a repeated call is summed up once. A non-blocking call returns at once; its completion is held
 * back for up to a second, so that a fault is reported before MPI aborts on it.
 *
 * So that the watchdog can see a wait, the checker polls until the call would return at once,
 * and only then makes it. A blocking send is made as an immediate one, once MPI has accepted its
 * arguments in a message to nobody. In a program without MPI_Init the checker keeps a session of
 * its own, and the ranks wait for each other when they exit.
 *
 * MPI's Fortran bindings call past C wrappers, so their table of imports is redirected to them.
 * So is that of a program which defines MPI functions itself, as with a profiler linked in.
 */
#ifndef RH_INTERCEPT_CHECK_CHECK_H
#define RH_INTERCEPT_CHECK_CHECK_H

#include "base/map.h"
#include "intercept/check/finding.h"
#include "intercept/intercept.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    rh_checker_level level;
    bool warns;
    long timeout_s;

    bool is_running;
    bool has_world;   /* from MPI_Init to MPI_Finalize; a program with sessions needs neither */
    bool is_paused;   /* communicators, types and operators are followed even then */
    bool is_threaded; /* MPI_THREAD_MULTIPLE */
    int rank, size;
    long long job;      /* when it began, in microseconds; the same on all its ranks */
    int helper_threads; /* those that MPI itself started */
    MPI_Comm comm;      /* carries the checker's own messages, and returns errors */
    MPI_Comm self;
    long freed_count; /* of types and operators, whose handles may then mean something else */
    MPI_Group world;
    pthread_mutex_t lock;
} rh_checker_state;

extern rh_checker_state rh_checker;

/** In a wrapper: where it was called from. */
#define RH_SITE __builtin_return_address(0)

static inline bool rh_checker_is_on(void) { return rh_checker.is_running && !rh_checker.is_paused; }

/** Whether ranks compare their calls and watch each other. */
static inline bool rh_checker_compares(void) {
    return rh_checker_is_on() && rh_checker.level > RH_LEVEL_LOCAL;
}

static inline void rh_checker_lock(void) {
    if (rh_checker.is_threaded) pthread_mutex_lock(&rh_checker.lock);
}

static inline void rh_checker_unlock(void) {
    if (rh_checker.is_threaded) pthread_mutex_unlock(&rh_checker.lock);
}

enum { RH_CHECK_TEXT_SIZE = 256 };

/** A few words that can be returned by value. */
typedef struct {
    char text[RH_CHECK_TEXT_SIZE];
} rh_check_text;

rh_check_text rh_check_text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Ends the job. */
_Noreturn void rh_checker_stop(void);

/** A wrapper has no way to fail on its own account, so the checker ends the job instead. */
_Noreturn void rh_checker_out_of_memory(void);

/** As realloc() and rh_map_put(), but they end the job if memory runs out. */
void *rh_checker_reallocate(void *block, size_t count, size_t size)
    __attribute__((returns_nonnull));
static inline void rh_checker_put(rh_map *map, uint64_t key, rh_map_item *item) {
    if (!rh_map_put(map, key, item)) rh_checker_out_of_memory();
}

#define RH_ALLOCATE(type, count) \
    ((type *)rh_checker_reallocate(NULL, (size_t)(count), sizeof(type)))

/** A copy for the caller to free. */
static inline void *rh_checker_copy(const void *items, int count, size_t size) {
    return memcpy(rh_checker_reallocate(NULL, (size_t)count, size), items, (size_t)count * size);
}

/** Puts a copy of a structure into a map, and returns it. */
static inline void *rh_checker_keep(rh_map *map, uint64_t key, const void *item, size_t size) {
    void *copy = rh_checker_copy(item, 1, size);
    rh_checker_put(map, key, copy);
    return copy;
}

/** Adds a key to a set, and returns whether it was new there. */
static inline bool rh_is_new(rh_map *set, uint64_t key) {
    return !rh_map_find(set, key) &&
           rh_checker_keep(set, key, &(rh_map_item){0}, sizeof(rh_map_item));
}

/** Reads the environment; a wrong value ends the process. */
void rh_checker_read_settings(void);

/** How many threads this process has, or 0 if that cannot be told. */
int rh_checker_count_threads(void);

/* The kinds of fault, and how a finding leaves the job. */

typedef enum {
    RH_NO_FAULT,
#define FAULT(kind, ...) kind,
#include "intercept/check/faults.def"
#undef FAULT
} rh_fault_kind;

/** What one rank finds wrong. `value` is set only with a kind. */
typedef struct {
    rh_fault_kind kind;
    rh_check_text value;
} rh_fault;

/** Sets a fault from a printf format. Is false. */
#define RH_FAULT(fault, fault_kind, ...) \
    ((fault)->kind = (fault_kind), (fault)->value = rh_check_text_of(__VA_ARGS__), rh_false())

/** Which call a report is about. */
typedef struct {
    const char *call;
    const void *site;
    struct rh_communicator *communicator; /* may be NULL */
    long number;
} rh_call_place;

/** Whether MPI can be expected to get through a call with such a fault. */
bool rh_fault_is_survivable(rh_fault_kind kind);

/** The first begins a finding, and the second adds what a rank does. It lasts until it has been
 *  published or warned of. */
rh_checker_finding rh_checker_finding_of(rh_fault_kind kind, const rh_call_place *place);
void rh_checker_name_rank(rh_checker_finding *finding, int rank, const char *value,
                          const char *site);

/** Leaves the finding for the command or, without one, prints it. A repeated one is dropped. */
void rh_checker_publish(const rh_checker_finding *finding);

/** Publishes a fault of this rank's. The second then ends the job, unless the checker only warns.
 */
void rh_fault_publish(const rh_fault *fault, const rh_call_place *place);
void rh_fault_raise(const rh_fault *fault, const rh_call_place *place);

/** Prints what is no finding on standard error. */
void rh_checker_warn(const rh_checker_finding *finding);

/** Prints a fault of this rank's in that way, once for each place in the program. */
void rh_fault_warn(const rh_fault *fault, const rh_call_place *place);

/** Has the summary say that something was not checked. Without the command, rank 0 prints that. */
void rh_checker_leave_unchecked(rh_unchecked what);

/* From addresses in the program to its source, where it has debug information. */

/** "solver.c:88" or else "solver+0x1a2b", for an instruction, and for the call that returns to
 *  `site`. A call from Fortran can be traced only by the thread that is making it. */
rh_check_text rh_source_of(const void *instruction);
rh_check_text rh_source_of_call(const void *site);

/** Where code lies, in terms that hold in every process. `file` is NULL for code in no file. */
typedef struct {
    const char *file;
    uintptr_t bias, offset; /* their sum is the address */
} rh_code_address;

rh_code_address rh_code_address_of(const void *instruction);

/** Whether it lies in the program, or in a library that was loaded with it. */
bool rh_code_was_linked(const void *instruction);

/** Equal in processes that have this code from the same file, and never below 3. */
uint64_t rh_code_file_identity(rh_code_address address);

#ifdef RH_HAS_LIBDW
#include <elfutils/libdw.h>

/** Finds the compilation unit that holds some code. */
bool rh_source_unit(rh_code_address address, Dwarf_Die *unit);
#endif

#endif
