/* The workload that runs a graph without bodies. */
#include "runtime/synthetic/synthetic.h"

#include "base/os/clock.h"
#include "runtime/describe/describe.h"
#include "runtime/synthetic/turns.h"
#include "runtime/synthetic/work.h"

#include <math.h>

typedef struct synthetic_step synthetic_step;

typedef struct synthetic_form synthetic_form;

typedef struct {
    synthetic_step *whole;
    synthetic_form *form;
    rh_kernel_load load; /* host work has only its time */
    double host_us;      /* of a launch; of packing before a post; of unpacking after a wait */
    rh_payload payload;  /* of a described op */
} synthetic_op;

/* One for each form of the step. */
struct synthetic_form {
    const rh_graph *graph; /* the step's, which has no times */
    synthetic_op *ops;     /* by op */
    rh_turns turns;        /* of the steps that are watched */
    synthetic_form *next;
};

struct synthetic_step {
    const rh_graph *graph;
    rh_step *step;
    synthetic_form described;
    rh_work work;
    double launch_began_us, least_launch_us; /* of real launches; the least is 0 until the first */
};

static synthetic_form *form_of(synthetic_step *s) {
    synthetic_form *form = &s->described;
    while (form->graph != s->step->graph) form = form->next;
    return form;
}

static void begin(void *data) {
    synthetic_op *own = data;
    rh_turns_begin(&own->form->turns, (int)(own - own->form->ops));
}

static void end(void *data) {
    synthetic_op *own = data;
    rh_turns_end(&own->form->turns, (int)(own - own->form->ops));
}

static int work_on_host(void *data, int piece, int pieces) {
    synthetic_op *own = data;
    if (own->whole->step->watched && piece == 0) begin(own);
    rh_work_for(&own->whole->work, own->load.time_us / pieces);
    if (own->whole->step->watched && piece == pieces - 1) end(own);
    return 0;
}

static int begin_on_device(void *data, void *stream) {
    rh_device *device = ((synthetic_op *)data)->whole->step->device;
    return device->table->notify(device, stream, begin, data);
}

static int end_on_device(void *data, void *stream) {
    rh_device *device = ((synthetic_op *)data)->whole->step->device;
    return device->table->notify(device, stream, end, data);
}

static int work_on_device(void *data, void *stream) {
    synthetic_op *own = data;
    rh_device *device = own->whole->step->device;
    bool watched = own->whole->step->watched;
    int status = watched ? begin_on_device(own, stream) : 0;
    if (!status)
        status = device->table->imitate
                     ? device->table->imitate(device, stream, own->load)
                     : device->table->occupy(device, stream, own->load.time_us, own->load.share);
    return status || !watched ? status : end_on_device(own, stream);
}

/* Copies and messages have no body in which to take their turns. A blocking collective's begins
 * with its post and ends with its wait. */
static void note_turn(synthetic_step *s, const rh_instruction *instruction, bool after) {
    rh_step *step = s->step;
    synthetic_op *ops = form_of(s)->ops;
    bool posts = instruction->action == RH_DO_POST;
    if (instruction->turn == RH_FOR_NEXT_STEP) return;
    if ((posts || instruction->action == RH_DO_WAIT) &&
        (posts != after || !rh_op_is_blocking_collective(&step->graph->ops[instruction->op])))
        (after ? end : begin)(&ops[instruction->op]);
    if (instruction->action != RH_DO_LAUNCH || rh_op_has_body(&step->graph->ops[instruction->op]))
        return;
    synthetic_op *own = &ops[instruction->op];
    step->device->table->launch(step->device, step->streams[instruction->stream],
                                after ? end_on_device : begin_on_device, own, "a turn");
}

/* The graph's cost of a launch includes the real one. The rest comes first, as a kernel starts only
 * once all is paid. */
static void pay_for_launch(synthetic_step *s, const synthetic_op *own, bool after) {
    if (after) {
        double took_us = rh_clock_us() - s->launch_began_us;
        s->least_launch_us = s->least_launch_us > 0 ? fmin(s->least_launch_us, took_us) : took_us;
        return;
    }
    if (own->host_us > s->least_launch_us) rh_work_for(&s->work, own->host_us - s->least_launch_us);
    s->launch_began_us = rh_clock_us();
}

static void on_instruction(void *context, const rh_instruction *instruction, bool after) {
    synthetic_step *s = context;
    rh_action action = instruction->action;
    int op = action == RH_DO_WAIT ? instruction->other : instruction->op;
    const synthetic_op *ops = form_of(s)->ops;
    bool costs = op != RH_NONE && ops[op].host_us > 0;
    if (costs && action == RH_DO_LAUNCH && instruction->scope == RH_NOT_CAPTURED)
        pay_for_launch(s, &ops[op], after);
    if (costs && (after ? action == RH_DO_WAIT && rh_op_only_receives(&s->step->graph->ops[op])
                        : action == RH_DO_POST && rh_op_only_sends(&s->step->graph->ops[op])))
        rh_work_for(&s->work, ops[op].host_us);
    if (s->step->watched) note_turn(s, instruction, after);
}

static void describe_move(rh_step *step, const rh_op *op) {
    size_t bytes =
        rh_op_runs_on_rank(op, step->rank) ? (size_t)rh_on_rank(op->bytes, step->rank) : 0;
    rh_memory where = rh_op_has_key(op, RH_KEY_TO) ? op->memory : RH_DEVICE;
    void *to = rh_step_allocate(step, where, bytes);
    void *from = rh_step_allocate(step, where == RH_HOST ? RH_DEVICE : RH_HOST, bytes);
    rh_step_add_move(step, op->name, op->kind, where, (rh_device_copy){to, from, bytes});
    rh_step_grain(step, 1);
}

/* A member has what its group has, so only what it adds is said. */
static void describe_keys(rh_step *step, const rh_op *op, const rh_op *outer) {
    rh_step_pieces(step, op->pieces);
    if (op->chunks > 1) rh_step_chunks(step, op->chunks);
    if (op->fuse) rh_step_fuse(step, op->fuse);
    if (op->on != outer->on) rh_step_set_ranks(step, op->on);
    if (op->via == RH_VIA_NCCL) rh_step_via_nccl(step);
    if (op->stream != outer->stream) rh_step_on_stream(step, op->stream, false);
    if (op->capturable && !outer->capturable) rh_step_capturable(step);
    if (rh_step_is_sound(step)) rh_step_latest(step)->after_where_present = op->after_where_present;
    for (int i = 0; i < op->after_count; i++) rh_step_after(step, op->after[i]);
    for (int i = 0; i < op->after_previous_count; i++)
        rh_step_after_previous(step, op->after_previous[i]);
}

static void take_figures(synthetic_op *own, const rh_op *op, int rank) {
    own->load = (rh_kernel_load){rh_on_rank(op->time_us, rank), op->share, op->wave_us,
                                 op->bandwidth_share};
    own->host_us = op->host_us;
    if (op->packing_bytes_per_s > 0 && rh_op_is_point_to_point(op))
        own->host_us =
            1e6 * rh_op_buffer_bytes(op, rh_op_sends(op), rank) / op->packing_bytes_per_s;
}

static bool open_form(synthetic_step *s, synthetic_form *form, const rh_graph *with_needs,
                      rh_error *error) {
    rh_arena *arena = &s->step->graph->arena;
    form->graph = s->step->graph;
    form->ops = RH_NEW(arena, synthetic_op, with_needs->op_count);
    form->turns =
        (rh_turns){with_needs, s->step->rank, .ops = RH_NEW(arena, rh_turn, with_needs->op_count)};
    RH_TRY(rh_arena_ok(arena, error));
    for (int op = 0; op < with_needs->op_count; op++)
        form->ops[op] = (synthetic_op){s, .form = form};
    return true;
}

/* Each part has a body of its own, with its own time and its own turns. */
static bool add_form(void *context) {
    synthetic_step *s = context;
    rh_step *step = s->step;
    rh_graph *graph = step->graph;
    synthetic_form *form = RH_NEW(&graph->arena, synthetic_form, 1);
    RH_TRY(rh_arena_ok(&graph->arena, &step->error) && open_form(s, form, graph, &step->error));
    form->next = s->described.next;
    s->described.next = form;
    for (int index = 0; index < graph->declared_count; index++) {
        rh_op op = graph->ops[index];
        rh_body *body = &step->bodies[index];
        rh_op_take_times(&op, s->graph, &graph->arena);
        op.packing_bytes_per_s = s->graph->ops[op.derived.sources.items[0]].packing_bytes_per_s;
        take_figures(&form->ops[index], &op, step->rank);
        if (body->cpu) body->cpu = work_on_host;
        if (body->gpu) body->gpu = work_on_device;
        body->data = &form->ops[index];
    }
    return rh_arena_ok(&graph->arena, &step->error);
}

/* It is called for the whole, since add_form() gives the chunks their own. */
static int work_on_chunk(void *data, void *stream, int chunk, int chunks) {
    (void)chunk, (void)chunks;
    return work_on_device(data, stream);
}

static void describe_op(synthetic_step *s, int index) {
    const rh_op *op = &s->graph->ops[index];
    rh_step *step = s->step;
    synthetic_op *own = &s->described.ops[index];
    take_figures(own, op, step->rank);
    if (rh_op_is_host_work(op))
        rh_step_cpu(step, op->name, work_on_host, own);
    else if (rh_op_has_body(op))
        rh_step_gpu_chunked(step, op->name, work_on_chunk, own);
    else if (rh_op_can_be_awaited(op))
        rh_payload_describe(&own->payload, step, s->graph, index);
    else if (rh_op_is_on_stream(op))
        describe_move(step, op);
    else if (rh_op_is_wait(op))
        rh_step_wait(step, op->name, op->subject);
    else
        (rh_op_picks_one(op) ? rh_step_choice : rh_step_group)(step, op->name);
    describe_keys(step, op, op->parent == RH_NONE ? &rh_default_op : &s->graph->ops[op->parent]);
    if (rh_op_has_algorithms(op)) return;
    for (int member = index + 1; member < op->end; member = s->graph->ops[member].end)
        describe_op(s, member);
    if (rh_op_has_members(op)) rh_step_end(step);
}

/* A GPU's first synthetic kernel times the device and allocates, which must not wait behind an
 * NCCL op. */
static void warm_up(rh_device *device, const rh_graph *graph) {
    rh_kernel_load load = {.share = 1};
    for (int op = 0; op < graph->op_count; op++)
        load.bandwidth_share = fmax(load.bandwidth_share, graph->ops[op].bandwidth_share);
    device->table->imitate(device, NULL, load);
    device->table->drain(device);
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    synthetic_step *s = state;
    const rh_graph *graph = settings->graph;
    int gpu_user = rh_graph_first_gpu_user(graph);
    if (gpu_user != RH_NONE && !step->device)
        return RH_OP_REFUSE(
            graph, gpu_user, error,
            "needs a GPU, and this run has none; --device emulated tests it without one");
    s->graph = graph;
    s->step = step;
    step->instruction_hook = (rh_instruction_hook){on_instruction, s};
    step->form_hook.call = add_form;
    step->form_hook.context = s;
    RH_TRY(open_form(s, &s->described, graph, error));
    if (graph->has_nccl && step->device && step->device->table->imitate)
        warm_up(step->device, graph);
    step->has_given_graph = true;
    step->graph->baseline = graph->baseline;
    if (graph->runs_ahead) rh_step_run_ahead(step);
    for (int op = 0; op < graph->declared_count; op = graph->ops[op].end) describe_op(s, op);
    return true;
}

static void prepare(void *state, int number) {
    synthetic_step *s = state;
    rh_turns_reset(&form_of(s)->turns, s->step->watched, s->step->watched_schedule);
    rh_work_size(&s->work);
    for (synthetic_op *own = s->described.ops; own < s->described.ops + s->graph->op_count; own++)
        if (own->payload.op) rh_payload_fill(&own->payload, s->step, number);
}

static void check_step(void *state, int number, rh_check *check) {
    synthetic_step *s = state;
    const bool *active = s->step->watched;
    if (check->fault.status == RH_OK) rh_turns_check(&form_of(s)->turns, &check->fault);
    const rh_graph *graph = s->step->graph;
    RH_EACH (op, graph->in_dependence_order) {
        rh_derivation part = graph->ops[*op].derived;
        if (!active[*op] || !rh_op_has_messages(&graph->ops[*op])) continue;
        if (part.chunk.index || part.bundle.index || part.piece.index) continue;
        int own = *op;
        if (!graph->is_rewritten) part.sources = (rh_op_list){&own, 1};
        RH_EACH (source, part.sources)
            rh_payload_check(&s->described.ops[rh_graph_owner(s->graph, *source)].payload, s->step,
                             number, check);
    }
}

static void destroy(void *state) {
    synthetic_step *s = state;
    synthetic_op *ops = s->described.ops;
    for (int op = 0; ops && op < s->described.graph->declared_count; op++)
        if (ops[op].payload.op && ops[op].payload.team != MPI_COMM_NULL)
            MPI_Comm_free(&ops[op].payload.team);
}

const rh_workload rh_synthetic_workload = {
    RH_WORKLOAD_VERSION, "graph", NULL, sizeof(synthetic_step), create, prepare,
    check_step,          destroy};
