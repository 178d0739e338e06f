/* Nsight Systems' SQLite exports. nsight_file.c opens one, nsight.c reads each process's CUDA and
 * NVTX tables, and nsight_mpi.c its MPI calls. Tables and columns differ from schema to schema, so
 * every query takes a whole table, and columns are found by name. */
#ifndef RH_TRACE_READ_GPU_NSIGHT_H
#define RH_TRACE_READ_GPU_NSIGHT_H

#include "trace/read/gpu/process.h"

#ifdef RH_HAS_SQLITE

typedef struct {
    rh_builder *builder;
    struct sqlite3 *database;
    rh_arena arena;
    rh_index_map string_of;
    const char **strings;
    int string_count;
    rh_text fault; /* SQLite's first complaint */
} rh_nsight;

/** The rows of a table. */
typedef struct {
    rh_nsight *file;
    struct sqlite3_stmt *statement;
    struct {
        const char *name; /* a constant, known by its address */
        int column;
    } known[24];
} rh_rows;

/** Those of one process, by the column that has its id in the high bits; or all, with NULL. A table
 *  that the file lacks has none. */
rh_rows rh_rows_of(rh_nsight *file, const char *table, const char *id_column, int64_t process);
bool rh_rows_next(rh_rows *rows);
void rh_rows_close(rh_rows *rows);

/** `otherwise` for a NULL, and for a column that the table lacks. */
int64_t rh_rows_number(rh_rows *rows, const char *column, int64_t otherwise);

/** The text in a column, or the one that it has the id of. "" if there is none. */
const char *rh_rows_text(rh_rows *rows, const char *column);

/** The row's start, end and thread. */
rh_host_event rh_rows_host_event(rh_rows *rows);

/** Reads all processes of an open file. */
bool rh_nsight_read(rh_nsight *file, const char *path);

/** Adds the process's MPI calls to its host events, and what they did to `operations`. */
void rh_nsight_read_mpi(rh_nsight *file, int64_t id, rh_profiled_process *process,
                        rh_text *operations);

/** Once the process is a rank: adds the sides of its messages and collectives. */
void rh_nsight_add_sides(rh_nsight *file, int64_t id, int rank, const rh_profiled_process *process,
                         rh_text *operations);

#endif
#endif
