/* Items of any datatype in host or device memory, and packed copies of them on the host. */
#ifndef RH_RUNTIME_ARRAY_H
#define RH_RUNTIME_ARRAY_H

#include "runtime/numbers.h"

#include <rehearse/step.h>

typedef struct {
    void *address;
    size_t count;
    MPI_Datatype type;
    rh_memory memory;

    /* Set by rh_array_prepare(). */
    size_t bytes; /* packed */
    rh_item_layout layout;
    bool is_plain;   /* whether it is packed as it lies */
    char *host_copy; /* room for all that it reaches, if it has gaps and lies on the device */
} rh_array;

/** Takes what the functions below need from `arena`, whose failure sticks. */
void rh_array_prepare(rh_array *array, rh_arena *arena);

/** Copy to and from `array->bytes` bytes. Gaps keep their contents. A failure sticks. */
void rh_array_pack(rh_step *step, const rh_array *array, char *packed);
void rh_array_unpack(rh_step *step, const rh_array *array, const char *packed);

/** As rh_numbers_vary(). `scratch` has `array->bytes` bytes. */
void rh_array_vary(rh_step *step, const rh_array *array, char *scratch, int number);

#endif
