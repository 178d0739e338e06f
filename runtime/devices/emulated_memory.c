/* The emulated device's memory. Device memory is cut from a few large mappings, so that locking it
 * takes few system calls. */
#include "runtime/devices/emulated_memory.h"

#include <stdint.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, LEAST_MAPPING = 16 << 20 };

struct rh_region {
    char *start;
    size_t bytes;
    rh_residence residence;
    size_t mapped; /* not 0 for the region that a mapping begins with */
    size_t room;   /* what is left of the mapping behind it */
};

static struct rh_region *with_room(const rh_emulated_memory *memory, size_t bytes) {
    for (int i = 0; i < memory->region_count; i++)
        if (memory->regions[i].room >= bytes) return &memory->regions[i];
    return NULL;
}

static size_t padded(size_t bytes) { return (bytes / ALIGNMENT + 1) * ALIGNMENT; }

static bool place_on_device(rh_emulated_memory *memory, struct rh_region *region, rh_error *error) {
    size_t needed = padded(region->bytes);
    struct rh_region *before = with_room(memory, needed);
    if (before) {
        region->start = before->start + padded(before->bytes);
        region->room = before->room - needed;
        before->room = 0;
        return true;
    }
    region->mapped = needed > LEAST_MAPPING ? needed : LEAST_MAPPING;
    region->room = region->mapped - needed;
    region->start = mmap(NULL, region->mapped, memory->locked ? PROT_NONE : PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (intptr_t)region->start != -1 ||
           RH_FAIL(error, "out of memory for %zu bytes on the emulated device", region->bytes);
}

bool rh_emulated_allocate(rh_emulated_memory *memory, rh_memory kind, size_t bytes, void **block,
                          rh_error *error) {
    struct rh_region *regions =
        rh_arena_grow(&memory->arena, memory->regions, memory->region_count, sizeof *regions);
    if (!regions || bytes > SIZE_MAX / 2) return rh_out_of_memory(error);
    memory->regions = regions;
    struct rh_region region = {.bytes = bytes,
                               .residence = kind == RH_DEVICE ? RH_ON_DEVICE : RH_PINNED};
    if (kind == RH_HOST && !(region.start = rh_arena_take(&memory->arena, bytes + 1, 1)))
        return rh_out_of_memory(error);
    if (kind == RH_DEVICE && !place_on_device(memory, &region, error)) return false;
    regions[memory->region_count++] = region;
    *block = region.start;
    return true;
}

rh_residence rh_emulated_residence(const rh_emulated_memory *memory, const void *address,
                                   size_t bytes) {
    for (int i = 0; i < memory->region_count; i++) {
        const struct rh_region *region = &memory->regions[i];
        uintptr_t offset = (uintptr_t)address - (uintptr_t)region->start;
        if (offset <= region->bytes && bytes <= region->bytes - offset) return region->residence;
    }
    return RH_PAGEABLE;
}

void rh_emulated_lock(rh_emulated_memory *memory, bool locked) {
    for (int i = 0; locked != memory->locked && i < memory->region_count; i++)
        if (memory->regions[i].mapped)
            mprotect(memory->regions[i].start, memory->regions[i].mapped,
                     locked ? PROT_NONE : PROT_READ | PROT_WRITE);
    memory->locked = locked;
}

void rh_emulated_memory_free(rh_emulated_memory *memory) {
    for (int i = 0; i < memory->region_count; i++)
        if (memory->regions[i].mapped) munmap(memory->regions[i].start, memory->regions[i].mapped);
    rh_arena_free(&memory->arena);
}
