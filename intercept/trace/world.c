/* The start and the end of MPI, and the calls that make communicators. */
#include "intercept/layer.h"
#include "intercept/trace/clocks.h"
#include "intercept/trace/copies.h"
#include "intercept/trace/file.h"
#include "intercept/trace/wrapper.h"

static bool is_traced;

/* The launcher's and the library's start are no part of the program's run: the call gets no time.
 */
static int start(int result, const char *call) {
    if (result != MPI_SUCCESS || is_traced) return result;
    is_traced = true;
    int rank = 0, rank_count = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    rh_layer_announce();
    rh_contexts_start();
    rh_log_start();
    int job = rank ? 0 : rh_trace_file_begin_job();
    PMPI_Bcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD);
    rh_trace_file_set_rank(job, rank, rank_count);
    rh_trace_file_set_clock(0, rh_clocks_read_first());
    rh_log_call(call, RH_ACTIVITY_OTHER_MPI);
    rh_log_end();
    return result;
}

RH_API int MPI_Init(int *argc, char ***argv) {
    rh_layer_prepare();
    return start(PMPI_Init(argc, argv), __func__);
}

RH_API int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    rh_layer_prepare();
    return start(PMPI_Init_thread(argc, argv, required, provided), __func__);
}

/* Its span is the wait for the last rank. */
RH_API int MPI_Finalize(void) {
    if (!is_traced) return PMPI_Finalize();
    is_traced = false;
    rh_log_call(__func__, RH_ACTIVITY_COLLECTIVE);
    PMPI_Barrier(MPI_COMM_WORLD);
    rh_log_operation(RH_RECORD_COLLECTIVE, RH_MODE_BLOCKING, 0, &(rh_envelope){0});
    rh_log_end();
    rh_trace_file_set_clock(1, rh_clocks_read_last());
    rh_trace_file_mark_ended();
    return PMPI_Finalize();
}

RH_API int MPI_Abort(MPI_Comm comm, int code) {
    rh_log_call(__func__, RH_ACTIVITY_OTHER_MPI);
    rh_copies_save();
    int result = PMPI_Abort(comm, code);
    rh_log_end();
    return result;
}

#define MAKES(name, parameters, arguments)                                        \
    RH_WRAP(name, RH_ACTIVITY_OTHER_MPI, (RH_SPREAD parameters, MPI_Comm * made), \
            (RH_SPREAD arguments, made), rh_context_adopt(*made))

// clang-format off
RH_WRAP(Comm_free, RH_ACTIVITY_OTHER_MPI, (MPI_Comm *comm), (comm), (void)0)
MAKES(Comm_dup, (MPI_Comm comm), (comm))
MAKES(Comm_dup_with_info, (MPI_Comm comm, MPI_Info info), (comm, info))
MAKES(Comm_create, (MPI_Comm comm, MPI_Group group), (comm, group))
MAKES(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag), (comm, group, tag))
MAKES(Comm_split, (MPI_Comm comm, int colour, int key), (comm, colour, key))
MAKES(Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info), (comm, type, key, info))
MAKES(Intercomm_create, (MPI_Comm comm, int leader, MPI_Comm bridge, int far_leader, int tag),
      (comm, leader, bridge, far_leader, tag))
MAKES(Intercomm_merge, (MPI_Comm comm, int high), (comm, high))
MAKES(Cart_create, (MPI_Comm comm, int count, const int sizes[], const int periodic[], int reorder),
      (comm, count, sizes, periodic, reorder))
MAKES(Cart_sub, (MPI_Comm comm, const int kept[]), (comm, kept))
MAKES(Graph_create, (MPI_Comm comm, int count, const int index[], const int edges[], int reorder),
      (comm, count, index, edges, reorder))
MAKES(Dist_graph_create,
      (MPI_Comm comm, int count, const int sources[], const int degrees[], const int targets[],
       const int weights[], MPI_Info info, int reorder),
      (comm, count, sources, degrees, targets, weights, info, reorder))
MAKES(Dist_graph_create_adjacent,
      (MPI_Comm comm, int in_count, const int sources[], const int in_weights[], int out_count,
       const int targets[], const int out_weights[], MPI_Info info, int reorder),
      (comm, in_count, sources, in_weights, out_count, targets, out_weights, info, reorder))
