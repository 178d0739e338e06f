/* Narrows a wrong result down to the two ops whose order matters.
 *
 * Either the schedule issues two ops in the wrong order, which shows even when it runs one op at a
 * time, or it issues them rightly but lets them overlap on the device, in one step or from one step
 * to the next. If it does neither, a captured op is to blame. */
#include "validate/run/run.h"

typedef struct {
    const rh_instance *instance;
    const rh_graph *graph;
    rh_reorderer orders;
    rh_schedule *wrong, *right;
    int pivot; /* a place in `wrong`, for the second of two bisections */
    bool in_a_row;
    bool *was_capturable; /* by op */
} bisection;

static const rh_fault_cause COMES_AND_GOES = {
    RH_NONE, RH_NONE,
    .explanation = "the fault comes and goes; the emulated device makes races repeatable"};

static void begin_with(bisection *b, const rh_schedule *schedule, int length) {
    for (int place = 0; place < length; place++)
        rh_reorder_put_first(&b->orders, schedule->order[place].op);
}

static bool order_is_right(bisection *b) {
    return rh_reorder_finish(&b->orders) &&
           rh_check_order(b->instance, b->orders.schedule, &(rh_check){0});
}

/* Given that `is_right` holds at `right` and not at `wrong`, returns the neighbour of a value at
 * which it holds, on the side where it does not. */
static int bisect(bisection *b, bool (*is_right)(bisection *b, int value), int right, int wrong) {
    while (right - wrong > 1 || wrong - right > 1) {
        int middle = (right + wrong) / 2;
        *(is_right(b, middle) ? &right : &wrong) = middle;
    }
    return wrong;
}

static bool is_right_with_start(bisection *b, int length) {
    begin_with(b, b->wrong, length);
    return order_is_right(b);
}

static bool is_right_with_pivot_at(bisection *b, int place) {
    begin_with(b, b->right, place);
    rh_reorder_put_first(&b->orders, b->wrong->order[b->pivot].op);
    begin_with(b, b->right, b->right->length);
    return order_is_right(b);
}

/* First the op whose move to the front spoils the result, then the op that it must not pass. */
static rh_fault_cause cause_in_order(bisection *b) {
    b->pivot = bisect(b, is_right_with_start, 0, b->wrong->length) - 1;
    int op = b->wrong->order[b->pivot].op;
    begin_with(b, b->wrong, b->pivot);
    rh_reorder_finish(&b->orders);
    rh_schedule_copy(b->right, b->orders.schedule);
    int passed = bisect(b, is_right_with_pivot_at, b->orders.ordering.position[op], b->pivot);
    int needed = b->right->order[passed].op;
    return needed == op ? COMES_AND_GOES : (rh_fault_cause){op, .needed = needed};
}

/* Fences stand before every op but those from `first` up to `end`. */
static bool is_right_unfenced(bisection *b, int first, int end) {
    return rh_check_fenced(b->instance, b->wrong, (rh_window){first, end}, b->in_a_row);
}

static bool is_right_unfenced_before(bisection *b, int end) { return is_right_unfenced(b, 0, end); }
static bool is_right_unfenced_from(bisection *b, int first) {
    return is_right_unfenced(b, first, b->pivot + 1);
}

/* First the op that starts too soon, then the one that it does not wait for. */
static rh_fault_cause cause_in_overlap(bisection *b, int end) {
    int length = b->wrong->length;
    b->pivot = bisect(b, is_right_unfenced_before, 0, end) - 1;
    int needed = bisect(b, is_right_unfenced_from, b->pivot + 1, 0) - 1;
    if (needed < 0) return COMES_AND_GOES;
    return (rh_fault_cause){b->wrong->order[b->pivot % length].op,
                            b->wrong->order[needed % length].op,
                            .is_previous = needed / length < b->pivot / length};
}

/* The translation reads from the graph which ops it may capture. */
static bool is_right_captured_before(bisection *b, int end) {
    rh_op *ops = b->instance->step->graph->ops;
    for (int place = end; place < b->wrong->length; place++) {
        int op = b->wrong->order[place].op;
        b->was_capturable[op] = ops[op].capturable;
        ops[op].capturable = false;
    }
    bool is_right = rh_check_schedule(b->instance, b->wrong, &(rh_check){0});
    for (int place = end; place < b->wrong->length; place++)
        ops[b->wrong->order[place].op].capturable = b->was_capturable[b->wrong->order[place].op];
    return is_right;
}

static rh_fault_cause cause_in_capture(bisection *b) {
    if (is_right_captured_before(b, b->wrong->length)) return COMES_AND_GOES;
    int place = bisect(b, is_right_captured_before, 0, b->wrong->length) - 1;
    return (rh_fault_cause){b->wrong->order[place].op, RH_NONE, .is_capture = true};
}

static rh_fault_cause cause_on_device(bisection *b) {
    int length = b->wrong->length, row_length = RH_MOST_CHECKED_STEPS * length;
    bool runs_ahead = b->graph->runs_ahead;
    if ((!runs_ahead && !b->wrong->cuda_graph) || !is_right_unfenced(b, 0, length))
        return cause_in_overlap(b, length);
    b->in_a_row = true;
    if (runs_ahead && !is_right_unfenced(b, 0, row_length)) return cause_in_overlap(b, row_length);
    return b->wrong->cuda_graph ? cause_in_capture(b) : COMES_AND_GOES;
}

/* A staging copy or an algorithm is not the user's op, so the op that it serves takes its place. */
static int as_described(const bisection *b, int index) {
    if (index == RH_NONE) return index;
    if (!rh_op_is_staging(&b->graph->ops[index])) return rh_graph_owner(b->graph, index);
    const rh_op *copy = &b->graph->ops[index];
    int wait = b->orders.ordering.selection.wait[copy->target];
    return copy->memory == RH_DEVICE && wait != RH_NONE ? wait : copy->target;
}

/* The first op of the wrong schedule that the baseline lacks, or RH_NONE. */
static int first_of_other_alternative(bisection *b) {
    rh_step *step = b->instance->step;
    if (step->graph->is_rewritten) return RH_NONE;
    const bool *in_baseline = rh_translator_select(step->translator, step->baseline)->active;
    for (int place = 0; place < b->wrong->length; place++)
        if (!in_baseline[b->wrong->order[place].op])
            return as_described(b, b->wrong->order[place].op);
    return RH_NONE;
}

static const char *why_no_order_is_right(const rh_step *step) {
    if (step->form->rotates)
        return "the results are wrong. Name the last op that uses the receive's buffers in its "
               "\"after_previous\", or take that key away if the program or its state has them";
    if (step->graph->is_rewritten)
        return "its ops are wrong even one at a time, so they do not all cut their data alike";
    return "its ops are wrong even one at a time in the order of their description, "
           "so the fault is in a body or in that order, as when an op uses a message's buffer "
           "between "
           "its post and its wait";
}

static rh_fault_cause find_cause(bisection *b) {
    rh_schedule_choose(b->wrong, &b->orders.ordering.selection);
    if (!is_right_with_start(b, 0))
        return (rh_fault_cause){first_of_other_alternative(b), RH_NONE,
                                .explanation = why_no_order_is_right(b->instance->step)};
    bool is_order = !is_right_with_start(b, b->wrong->length);
    if (!is_order && !is_right_unfenced(b, 0, 0))
        return (rh_fault_cause){
            RH_NONE, RH_NONE,
            .explanation =
                "its order is right when no op is cut, so a body handles its pieces wrongly"};
    rh_fault_cause cause = is_order ? cause_in_order(b) : cause_on_device(b);
    cause.op = as_described(b, cause.op);
    cause.needed = as_described(b, cause.needed);
    return cause;
}

static rh_fault_cause find_cause_in_form(const rh_instance *instance, const rh_schedule *wrong) {
    const rh_graph *graph = instance->step->graph;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    bisection b = {instance, graph, .wrong = rh_schedule_create(graph, &arena),
                   .right = rh_schedule_create(graph, &arena),
                   .was_capturable = RH_NEW(&arena, bool, graph->op_count)};
    if (!rh_reorderer_init(&b.orders, instance->step, &arena)) return RH_NO_CAUSE;
    rh_schedule_copy(b.wrong, wrong);
    return find_cause(&b);
}

/* Callers know only the described graph, so the ops of another are named here. */
static rh_fault_cause put_in_words(rh_fault_cause cause, rh_step *step) {
    const rh_graph *graph = step->graph;
    RH_CLEANUP(rh_text_free) rh_text rewrites = {0};
    rh_error finding = {0};
    rh_rewrites_describe(graph, &rewrites);
    rh_error_append(&finding, "with %.300s, ", rh_text_string(&rewrites));
    bool has_pair = cause.needed != RH_NONE;
    const rh_op *op = &graph->ops[has_pair ? cause.op : 0];
    const rh_op *needed = &graph->ops[has_pair ? cause.needed : 0];
    if (has_pair && rh_op_posts_ahead(op))
        rh_error_append(
            &finding, "\"%s\" uses the buffers of \"%s\"; name it in that op's \"after_previous\"",
            needed->name, op->subject);
    else if (has_pair && op->derived.chunk.index != needed->derived.chunk.index &&
             !cause.is_previous)
        rh_error_append(&finding,
                        "\"%s\" must come after \"%s\", which is another chunk. Cut their data "
                        "alike, or take one of them out of the group",
                        op->name, needed->name);
    else
        rh_cause_explain(cause, graph, &finding);
    const char *words = rh_arena_string(&step->graph->arena, finding.message);
    return (rh_fault_cause){RH_NONE, RH_NONE, .explanation = words ? words : "it has rewrites"};
}

rh_fault_cause rh_find_cause(const rh_instance *instance, const rh_schedule *wrong) {
    rh_step *step = instance->step;
    rh_form *before = step->form;
    if (!wrong->rewritten) return find_cause_in_form(instance, wrong);
    rh_fault_cause cause = RH_NO_CAUSE;
    if (rh_step_agree(step, rh_step_use_graph(step, rh_step_graph_of(step, wrong))))
        cause = put_in_words(find_cause_in_form(instance, wrong), step);
    rh_step_switch(step, before);
    return cause;
}

void rh_cause_explain(rh_fault_cause cause, const rh_graph *graph, rh_error *error) {
    if (cause.is_capture)
        rh_error_append(error,
                        "\"%s\" is right only while it is not captured, so its arguments change "
                        "from step to step, and a CUDA Graph keeps the first. Take \"capturable\" "
                        "off it, or have it read them from device memory",
                        graph->ops[cause.op].name);
    else if (cause.is_previous)
        rh_error_append(error,
                        "a dependence is missing: \"%s\" must come after \"%s\" of the step "
                        "before. Add that to its \"after_previous\", with rh_step_after_previous() "
                        "or by naming the data that both use",
                        graph->ops[cause.op].name, graph->ops[cause.needed].name);
    else if (cause.needed != RH_NONE)
        rh_error_append(error, "a dependence is missing: \"%s\" must come after \"%s\"",
                        graph->ops[cause.op].name, graph->ops[cause.needed].name);
    else if (cause.op != RH_NONE)
        rh_error_append(error, "with the alternative that has \"%s\", %s",
                        graph->ops[cause.op].name, cause.explanation);
    else if (cause.explanation)
        rh_error_append(error, "%s", cause.explanation);
}
