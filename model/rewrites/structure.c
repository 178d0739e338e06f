/* Builds, tidies and compares lists of rewrites. */
#include "model/rewrites/rewrites.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

void rh_structure_add(rh_structure *structure, rh_rewrite rewrite, rh_arena *arena) {
    (void)RH_APPEND(arena, structure->items, structure->count, rewrite);
}

static int compare_rewrites(const void *a, const void *b) {
    const rh_rewrite *left = a, *right = b;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : left->subject - right->subject;
}

/* While buckets are renamed, the new names are negative. A lone member gets none. */
static void name_buckets(rh_rewrite *first, const rh_rewrite *end) {
    for (rh_rewrite *r = first; r < end; r++) {
        if (r->kind != RH_FUSE || r->number < 0) continue;
        for (rh_rewrite *other = r + 1, old = *r; other < end; other++)
            if (other->kind == RH_FUSE && other->number == old.number)
                other->number = r->number = -1 - r->subject;
    }
    for (rh_rewrite *r = first; r < end; r++)
        if (r->kind == RH_FUSE) r->number = r->number < 0 ? -1 - r->number : RH_NONE;
}

static bool changes_something(rh_rewrite r) {
    if (r.kind == RH_FUSE) return r.number != RH_NONE;
    return r.number > (r.kind != RH_ROTATE) || r.pieces > 1;
}

void rh_structure_tidy(rh_structure *structure) {
    int count = structure->count;
    if (!count) return;
    qsort(structure->items, (size_t)count, sizeof *structure->items, compare_rewrites);
    name_buckets(structure->items, structure->items + count);
    structure->count = 0;
    for (int i = 0; i < count; i++)
        if (changes_something(structure->items[i]))
            structure->items[structure->count++] = structure->items[i];
}

uint64_t rh_structure_hash(rh_structure structure) {
    uint64_t hash = 0;
    for (int i = 0; i < structure.count; i++) {
        rh_rewrite r = structure.items[i];
        hash = rh_hash(hash, (uint64_t)r.kind << 32 | (uint64_t)r.subject);
        hash = rh_hash(hash, (uint64_t)r.number << 32 | (uint64_t)r.pieces);
    }
    return hash;
}

bool rh_structure_equal(rh_structure a, rh_structure b) {
    return a.count == b.count &&
           (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0);
}

const rh_rewrite *rh_structure_find(rh_structure structure, rh_rewrite_kind kind, int subject) {
    for (int i = 0; i < structure.count; i++)
        if (structure.items[i].kind == kind && structure.items[i].subject == subject)
            return &structure.items[i];
    return NULL;
}
