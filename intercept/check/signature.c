/* Fingerprints a sequence t0, t1, ... as the polynomial t0 + t1 x + ..., modulo a prime. */
#include "intercept/check/signature.h"

#include "base/random.h"
#include "intercept/check/checker.h"

#include <inttypes.h>
#include <stdlib.h>

static const uint64_t PRIME = (UINT64_C(1) << 61) - 1;
static const uint64_t X = UINT64_C(0x0F3A91C57B2D4E69);

typedef struct {
    uint64_t sum, power; /* the polynomial, and x to the sequence's length */
    rh_signature outline;
} sequence;

static const sequence EMPTY = {.power = 1};

static uint64_t times(uint64_t a, uint64_t b) { return (uint64_t)((__uint128_t)a * b % PRIME); }

static uint64_t inverse(uint64_t a) {
    uint64_t result = 1;
    for (uint64_t exponent = PRIME - 2; exponent; exponent /= 2, a = times(a, a))
        if (exponent % 2) result = times(result, a);
    return result;
}

static sequence join(sequence a, sequence b) {
    if (!a.outline.families) return b;
    if (!b.outline.families) return a;
    rh_signature outline = a.outline;
    outline.families |= b.outline.families;
    if (outline.second == outline.first)
        outline.second = b.outline.first != outline.first ? b.outline.first : b.outline.second;
    return (sequence){(a.sum + times(a.power, b.sum)) % PRIME, times(a.power, b.power), outline};
}

static sequence repeat(sequence part, MPI_Count count) {
    sequence whole = EMPTY;
    for (; count > 0; count /= 2, part = join(part, part))
        if (count % 2) whole = join(whole, part);
    return whole;
}

static MPI_Count size_of(MPI_Datatype type) {
    MPI_Count size = 0;
    PMPI_Type_size_x(type, &size);
    return size;
}

/* MPI 4 refuses the older calls for a type that was built with large counts. */
#ifdef RH_HAS_MPI_SEND_C
typedef MPI_Count length;
#else
typedef int length;
#endif

typedef struct {
    int combiner;
    length integer_count, address_count, large_count, type_count;
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *large;
    MPI_Datatype *types;
} recipe;

static recipe envelope_of(MPI_Datatype type) {
    recipe r = {0};
#ifdef RH_HAS_MPI_SEND_C
    PMPI_Type_get_envelope_c(type, &r.integer_count, &r.address_count, &r.large_count,
                             &r.type_count, &r.combiner);
#else
    PMPI_Type_get_envelope(type, &r.integer_count, &r.address_count, &r.type_count, &r.combiner);
#endif
    return r;
}

static void fill(recipe *r, MPI_Datatype type) {
    r->integers = RH_ALLOCATE(int, r->integer_count);
    r->addresses = RH_ALLOCATE(MPI_Aint, r->address_count);
    r->large = RH_ALLOCATE(MPI_Count, r->large_count);
    r->types = RH_ALLOCATE(MPI_Datatype, r->type_count);
#ifdef RH_HAS_MPI_SEND_C
    PMPI_Type_get_contents_c(type, r->integer_count, r->address_count, r->large_count,
                             r->type_count, r->integers, r->addresses, r->large, r->types);
#else
    PMPI_Type_get_contents(type, r->integer_count, r->address_count, r->type_count, r->integers,
                           r->addresses, r->types);
#endif
}

static void release(recipe *r) {
    for (length i = 0; i < r->type_count; i++)
        if (rh_family_of(r->types[i]) == RH_DERIVED) PMPI_Type_free(&r->types[i]);
    free(r->integers);
    free(r->addresses);
    free(r->large);
    free(r->types);
}

unsigned rh_family_of(MPI_Datatype type) {
    switch (envelope_of(type).combiner) {
    case MPI_COMBINER_NAMED: return rh_basic_type_at(rh_basic_type_row(type))->family;
    case MPI_COMBINER_F90_INTEGER: return RH_OTHER_INTEGER;
    case MPI_COMBINER_F90_REAL: return RH_FLOATING;
    case MPI_COMBINER_F90_COMPLEX: return RH_COMPLEX;
#ifdef RH_HAS_MPI_TYPE_GET_VALUE_INDEX
    case MPI_COMBINER_VALUE_INDEX: return RH_UNLISTED;
#endif
    default: return RH_DERIVED;
    }
}

static sequence single(MPI_Datatype type) {
    uint8_t row = (uint8_t)rh_basic_type_row(type);
    unsigned family = rh_family_of(type);
    uint64_t symbol = rh_hash(rh_hash(rh_hash(0, row), family), (uint64_t)size_of(type));
    return (sequence){symbol % PRIME, X, {0, (uint16_t)family, row, row}};
}

static sequence expand(MPI_Datatype type);

/* Every constructor but that of structures repeats one type. */
static sequence expand_derived(MPI_Datatype type) {
    recipe r = envelope_of(type);
    fill(&r, type);
    sequence whole = EMPTY;
    for (length i = 0; i < r.type_count; i++) {
        MPI_Count count = 0;
        if (r.combiner == MPI_COMBINER_STRUCT)
            count = r.large_count ? r.large[1 + i] : r.integers[1 + i];
        else
            count = size_of(type) / size_of(r.types[i]);
        whole = join(whole, repeat(expand(r.types[i]), count));
    }
    release(&r);
    return whole;
}

static sequence expand(MPI_Datatype type) {
    if (size_of(type) == 0) return EMPTY;
    unsigned family = rh_family_of(type);
    if (family == RH_DERIVED) return expand_derived(type);
    if (family != RH_PAIR) return single(type);
    const MPI_Datatype *parts = rh_basic_type_at(rh_basic_type_row(type))->parts;
    return join(single(parts[0]), single(parts[1]));
}

rh_signature rh_signature_of(MPI_Datatype type) {
    sequence s = expand(type);
    /* The geometric series: sum (1 + power + power^2 + ...). */
    s.outline.period = times(s.sum, inverse((PRIME + 1 - s.power) % PRIME));
    return s.outline;
}

rh_phrase rh_signature_describe(rh_signature signature, int64_t bytes) {
    const rh_basic_type *first = rh_basic_type_at(signature.first);
    if (!bytes) return rh_phrase_of("nothing");
    if (signature.first != signature.second)
        return rh_phrase_of("%" PRId64 " bytes of %s, %s, ... (pattern %04x)", bytes, first->name,
                            rh_basic_type_at(signature.second)->name,
                            (unsigned)(signature.period & 0xFFFF));
    if (!signature.first) return rh_phrase_of("%" PRId64 " bytes of %s", bytes, first->name);
    return rh_phrase_of("%" PRId64 " %s", bytes / (int64_t)size_of(first->handle), first->name);
}
