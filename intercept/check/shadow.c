/* Keeps two copies of a small receive buffer: one for MPI to fill, and one to compare with. */
#include "intercept/check/shadow.h"

#include "intercept/check/checksum.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1024, ALIGNMENT = _Alignof(max_align_t) };

typedef struct {
    size_t offset, bytes;
} piece;

/* What lies between the pieces is the program's to use. */
struct rh_shadow {
    char *original, *before, *filled;
    int piece_count;
    piece pieces[];
};

/* Empty if a block has gaps. */
static rh_range_of_bytes span_of(const rh_block_list *list) {
    rh_range_of_bytes all = {0, 0};
    for (const rh_block *block = list->blocks; block < list->blocks + list->count; block++) {
        rh_range_of_bytes own = rh_block_bytes(block);
        if (own.start == own.end) continue;
        const rh_type *type = block->type;
        if (type->size != type->true_extent || type->size != type->extent)
            return (rh_range_of_bytes){0, 0};
        if (all.start == all.end) all = own;
        if (own.start < all.start) all.start = own.start;
        if (own.end > all.end) all.end = own.end;
    }
    return all;
}

static char *pointer(intptr_t address) {
    return (char *)address; // NOLINT(performance-no-int-to-ptr): blocks have addresses as integers
}

rh_shadow *rh_shadow_create(const rh_block_list *received, void **buffer) {
    if (!received->has_memory || !*buffer) return NULL;
    rh_range_of_bytes span = span_of(received);
    size_t bytes = (size_t)(span.end - span.start);
    if (!span.start || bytes > MOST_BYTES || !rh_bytes_are_readable(span)) return NULL;
    size_t head = sizeof(rh_shadow) + (size_t)received->count * sizeof(piece);
    rh_shadow *s = rh_checker_reallocate(NULL, 1, head + 2 * bytes + ALIGNMENT);
    *s = (rh_shadow){.original = pointer(span.start), .before = (char *)s + head};
    s->filled = s->before + bytes;
    s->filled += (uintptr_t)(span.start - (intptr_t)s->filled) % ALIGNMENT;
    for (int i = 0; i < received->count; i++) {
        rh_range_of_bytes own = rh_block_bytes(&received->blocks[i]);
        if (own.start == own.end) continue;
        piece p = {(size_t)(own.start - span.start), (size_t)(own.end - own.start)};
        memcpy(s->before + p.offset, s->original + p.offset, p.bytes);
        memcpy(s->filled + p.offset, s->original + p.offset, p.bytes);
        s->pieces[s->piece_count++] = p;
    }
    *buffer = pointer((intptr_t)*buffer + ((intptr_t)s->filled - span.start));
    return s;
}

bool rh_shadow_deliver(rh_shadow *s) {
    bool is_untouched = true;
    for (const piece *p = s->pieces; p < s->pieces + s->piece_count; p++) {
        is_untouched &= memcmp(s->original + p->offset, s->before + p->offset, p->bytes) == 0;
        memcpy(s->original + p->offset, s->filled + p->offset, p->bytes);
    }
    free(s);
    return is_untouched;
}
