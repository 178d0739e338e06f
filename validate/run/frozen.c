/* Shows captured bodies on the emulated device the host's variables as they were at the capture. */
#include "runtime/synthetic/synthetic.h"
#include "validate/run/checked_step.h"

#include <string.h>

/* What CUDA lets a kernel's arguments take. A larger array holds data, and no arguments. */
enum { MOST_ARGUMENT_BYTES = 4096 };

struct rh_frozen {
    rh_step *step;
    rh_arena *arena;
    rh_array *variables;
    int count;
    size_t bytes;
    struct captured_body *latest; /* of those that are frozen */
    char *current;                /* their values, while a body sees the old ones */
};

/* It stays in the place of the op's body, as CUDA Graphs go on pointing to it. */
typedef struct captured_body {
    rh_gpu_body body;
    void *data;
    const rh_frozen *frozen;
    const char *values; /* NULL unless it is frozen */
    struct captured_body *earlier;
} captured_body;

static void save(const rh_frozen *frozen, char *values) {
    for (int i = 0; i < frozen->count; values += frozen->variables[i++].bytes)
        memcpy(values, frozen->variables[i].address, frozen->variables[i].bytes);
}

static void load(const rh_frozen *frozen, const char *values) {
    for (int i = 0; i < frozen->count; values += frozen->variables[i++].bytes)
        memcpy(frozen->variables[i].address, values, frozen->variables[i].bytes);
}

/* What the body changes in them is lost, as a GPU would not call it again. */
static int call_captured(void *data, void *stream) {
    const captured_body *captured = data;
    const rh_frozen *frozen = captured->frozen;
    if (!captured->values || frozen->step->ignores_captures)
        return captured->body(captured->data, stream);
    save(frozen, frozen->current);
    load(frozen, captured->values);
    int status = captured->body(captured->data, stream);
    load(frozen, frozen->current);
    return status;
}

static captured_body *captured_body_of(const rh_step *step, int op) {
    return step->bodies[op].gpu == call_captured ? step->bodies[op].data : NULL;
}

static void wrap_bodies(rh_step *step, rh_arena *arena) {
    for (int op = 0; op < step->graph->op_count; op++) {
        rh_body *body = &step->bodies[op];
        if (!body->gpu || !step->graph->ops[op].capturable || captured_body_of(step, op)) continue;
        captured_body *captured = RH_NEW(&step->graph->arena, captured_body, 1);
        arena->failed |= !captured;
        if (!captured) return;
        *captured = (captured_body){body->gpu, .data = body->data};
        body->gpu = call_captured;
        body->data = captured;
    }
}

static void add_variables(rh_frozen *frozen, rh_array array) {
    if (array.bytes && RH_APPEND(frozen->arena, frozen->variables, frozen->count, array))
        frozen->bytes += array.bytes;
}

rh_frozen *rh_frozen_create(const rh_instance *instance, rh_arena *arena) {
    rh_step *step = instance->step;
    rh_device *device = step->device;
    if (!device || device->table->is_real || instance->workload == &rh_synthetic_workload)
        return NULL;
    rh_frozen frozen = {step, .arena = arena};
    add_variables(&frozen, (rh_array){instance->state, .bytes = instance->workload->state_size});
    for (int i = 0; i < step->state_count; i++) {
        rh_array array = step->state[i];
        if (device->table->residence(device, array.address) != RH_PAGEABLE) continue;
        rh_array_prepare(&array, arena);
        if (array.is_plain && array.bytes <= MOST_ARGUMENT_BYTES) add_variables(&frozen, array);
    }
    if (!frozen.count) return NULL;
    frozen.current = RH_NEW(arena, char, frozen.bytes);
    rh_form *own = step->form;
    for (rh_form *form = step->described; form; form = form->next) {
        rh_step_switch(step, form);
        wrap_bodies(step, arena);
    }
    rh_step_switch(step, own);
    return rh_arena_copy(arena, &frozen, 1, sizeof frozen);
}

void rh_freeze_arguments(rh_frozen *frozen, const rh_instruction *launch) {
    char *values = NULL;
    for (const rh_instruction *i = launch + 1; i <= launch + launch->other; i++) {
        captured_body *captured = captured_body_of(frozen->step, i->op);
        if (!captured || captured->values) continue;
        if (!values && (values = RH_NEW(frozen->arena, char, frozen->bytes))) save(frozen, values);
        captured->frozen = frozen;
        captured->values = values;
        if (!values) continue;
        captured->earlier = frozen->latest;
        frozen->latest = captured;
    }
}

void rh_frozen_end(rh_frozen *frozen) {
    for (; frozen && frozen->latest; frozen->latest = frozen->latest->earlier)
        frozen->latest->values = NULL;
}
