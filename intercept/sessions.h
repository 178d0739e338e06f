/* Gives a library a communicator of the whole job in a program that uses sessions.
 *
 * MPI_Session_init is local, and some ranks may never call it, so the library's ranks cannot meet
 * there. They meet when the program first makes a communicator of all ranks. Sessions end at any
 * time and in any thread, so the library has one of its own, which lasts until the process exits.
 * It ends sooner where it would keep MPI_Finalize from doing its work. */
#ifndef RH_INTERCEPT_SESSIONS_H
#define RH_INTERCEPT_SESSIONS_H

#include <mpi.h>
#include <stdbool.h>

typedef struct {
    /** Each is called once, on all ranks. `job` is ordered as MPI_COMM_WORLD, and returns errors.
     * The second is left out if the program fails, or exits with a session open. */
    void (*start)(MPI_Comm job);
    void (*finish)(void);
} rh_session_hooks;

/** Once MPI_Init has returned. Returns whether a session has started the library; if not, none
 * will. */
bool rh_sessions_yield_to_world(void);

/** Before MPI_Finalize, if one has. Collective; calls `finish` unless some rank has a session open.
 */
void rh_sessions_end_with_world(void);

/** Say that the program has opened a session with `info`, and that it has finalized one. */
void rh_sessions_opened(MPI_Info info, const rh_session_hooks *hooks);
void rh_sessions_closed(void);

/** Collective over a communicator just made from a group. Calls `start` if it is the first that has
 *  all ranks. Returns whether that has been called on all its ranks. */
bool rh_sessions_meet(MPI_Comm made);

#endif
