/* Times MPI's packing of datatypes with gaps, which a trace would otherwise hide in its calls. */
#include "base/os/clock.h"
#include "base/random.h"
#include "intercept/record/record.h"
#include "mpi/datatypes.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { KEPT = 64, MOST_BYTES = 64 << 20, MOST_TIMINGS = 256 };

/* The better of two, since the first also touches the pages. */
static int32_t time_packing(const void *buffer, int count, MPI_Datatype type, double bytes) {
    int room = 0;
    if (PMPI_Pack_size(count, type, MPI_COMM_SELF, &room) != MPI_SUCCESS) return -1;
    void *packed = rh_reallocate(NULL, (size_t)room, 1);
    double least_us = INFINITY;
    for (int i = 0; packed && i < 2; i++) {
        double start_us = rh_clock_us();
        PMPI_Pack(buffer, count, type, packed, room, &(int){0}, MPI_COMM_SELF);
        least_us = fmin(least_us, rh_clock_us() - start_us);
    }
    free(packed);
    return isfinite(least_us) ? (int32_t)fmax(1, fmin(1e6, bytes / least_us)) : -1;
}

int32_t rh_packing_mb_per_s(const void *buffer, MPI_Count count, MPI_Datatype type) {
    static _Thread_local struct {
        uint64_t key;
        int32_t rate;
    } kept[KEPT];
    static _Thread_local int timings;
    if (count <= 0 || count > INT_MAX || type == MPI_DOUBLE || type == MPI_BYTE ||
        type == MPI_DATATYPE_NULL || !rh_type_has_gaps((int)count, type))
        return 0;
    /* With sessions alone there is no MPI_COMM_SELF. */
    int has_world = 0;
    PMPI_Initialized(&has_world);
    rh_type_extents extents = rh_type_extents_of(type);
    double bytes = (double)extents.size * (double)count;
    if (!buffer || !has_world || bytes < 1 || bytes > MOST_BYTES) return -1;
    uint64_t key = rh_hash(rh_hash((uint64_t)extents.size, (uint64_t)extents.true_extent),
                           (uint64_t)ilogb(bytes));
    if (kept[key % KEPT].key == key) return kept[key % KEPT].rate;
    if (timings == MOST_TIMINGS) return -1;
    timings++;
    kept[key % KEPT].key = key;
    return kept[key % KEPT].rate = time_packing(buffer, (int)count, type, bytes);
}
