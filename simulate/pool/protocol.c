/* Sends and receives whole frames, and writes and reads the set-up. */
#include "simulate/pool/protocol.h"

#include "base/os/process.h"

#include <errno.h>
#include <sys/socket.h>

static const size_t LONGEST_FRAME = (size_t)1 << 40; /* a longer one is garbage */

static bool should_retry(rh_connection *c, ssize_t transferred) {
    if (transferred >= 0 || (errno != EAGAIN && errno != EINTR)) return false;
    if (c->gives_up && c->gives_up(c->context)) c->has_given_up = true;
    rh_process_kill_stopped();
    return !c->has_given_up;
}

static ssize_t receive(rh_connection *c, void *bytes, size_t size) {
    ssize_t received = 0;
    while (should_retry(c, received = recv(c->socket, bytes, size, 0))) continue;
    return received;
}

static bool send_all(rh_connection *c, const char *bytes, size_t size) {
    while (size && !c->has_given_up) {
        ssize_t sent = send(c->socket, bytes, size, MSG_NOSIGNAL);
        if ((sent < 0 && errno == EINTR) || should_retry(c, sent)) continue;
        if (sent < 0) return false;
        bytes += sent;
        size -= (size_t)sent;
    }
    return !size;
}

bool rh_protocol_send(rh_connection *connection, const rh_text *frame) {
    return send_all(connection, (const char *)&frame->length, sizeof frame->length) &&
           send_all(connection, frame->bytes, frame->length);
}

bool rh_protocol_receive(rh_connection *connection, rh_text *frame) {
    size_t length = 0;
    if (receive(connection, &length, sizeof length) != sizeof length || length > LONGEST_FRAME)
        return false;
    frame->length = 0;
    while (frame->length < length && !frame->failed) {
        char chunk[8192];
        size_t left = length - frame->length;
        ssize_t received = receive(connection, chunk, left < sizeof chunk ? left : sizeof chunk);
        if (received <= 0) return false;
        rh_text_add(frame, chunk, (size_t)received);
    }
    return !frame->failed;
}

/* A worker takes the algorithms and their costs over, which spares it the timing of candidates. */
static void write_algorithms(const rh_graph *graph, rh_writer *writer) {
    rh_write_list(writer, "algorithms", RH_INLINE);
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (!rh_op_has_call(op)) continue;
        rh_write_list(writer, NULL, RH_INLINE);
        for (int i = 0; i < op->choice_count; i++)
            rh_write_number(writer, NULL, op->choices[i].algorithm);
        rh_write_list_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_list(writer, "costs", RH_INLINE);
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        const double costs[] = {op->round_cost.fixed_us, op->round_cost.us_per_byte, op->call_us,
                                op->message_stretch};
        for (int i = 0; rh_op_has_call(op) && i < RH_COUNT(costs); i++)
            rh_write_number(writer, NULL, costs[i]);
    }
    rh_write_list_end(writer);
}

static bool read_algorithms(const rh_json *json, rh_graph *graph) {
    const cJSON *lists = rh_json_at(json->root, "algorithms");
    const cJSON *list = lists ? lists->child : NULL;
    const cJSON *cost = cJSON_GetArrayItem(rh_json_at(json->root, "costs"), 0);
    for (rh_op *op = graph->ops; list && op < graph->ops + graph->op_count; op++) {
        if (!rh_op_has_call(op)) continue;
        double *costs[] = {&op->round_cost.fixed_us, &op->round_cost.us_per_byte, &op->call_us,
                           &op->message_stretch};
        for (int i = 0; cost && i < RH_COUNT(costs); i++, cost = cost->next)
            *costs[i] = cost->valuedouble;
        RH_TRY(rh_json_list(json, list, &op->choice_count));
        rh_collective_choice *choice =
            RH_NEW(&graph->arena, rh_collective_choice, op->choice_count);
        if (!choice) return rh_out_of_memory(json->error);
        op->choices = choice;
        for (const cJSON *item = list->child; item; item = item->next, choice++) {
            choice->reason = RH_HANDED_OVER;
            RH_TRY(rh_json_int(json, item, 0, rh_call_algorithm_count(op->call) - 1,
                               &choice->algorithm));
        }
        list = list->next;
    }
    return true;
}

rh_text rh_protocol_setup(const rh_problem *problem) {
    rh_writer setup = {0};
    rh_writer *writer = &setup;
    const rh_simulation_options *options = &problem->options;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_graph_write(problem->graph, writer, "graph");
    rh_write_bool(writer, "rewritten", problem->graph->is_rewritten);
    write_algorithms(problem->graph, writer);
    rh_machine_write(problem->machine, NULL, writer, "machine");
    rh_write_number(writer, "steps", options->steps);
    rh_write_number(writer, "streams", options->streams);
    rh_write_bool(writer, "operation", options->times_operation);
    rh_write_number(writer, "folded_ranks", options->folded_ranks);
    rh_write_number(writer, "race_us", options->race_us);
    rh_write_object_end(writer);
    return setup.text;
}

static bool read_setup(const rh_json *json, rh_worker_setup *setup) {
    const cJSON *root = json->root;
    rh_simulation_options *o = &setup->options;
    RH_TRY(rh_json_int(json, rh_json_at(root, "steps"), 1, RH_MAX_STEPS, &o->steps));
    RH_TRY(rh_json_int(json, rh_json_at(root, "streams"), 1, RH_MAX_STREAMS, &o->streams));
    RH_TRY(rh_json_bool(json, rh_json_at(root, "operation"), &o->times_operation));
    RH_TRY(rh_json_int(json, rh_json_at(root, "folded_ranks"), 0, RH_MAX_RANKS, &o->folded_ranks));
    rh_range times = {0, RH_MAX_TIME_US, false};
    RH_TRY(rh_json_number(json, rh_json_at(root, "race_us"), times, &o->race_us));
    RH_TRY(rh_machine_from_json(json, rh_json_at(root, "machine"), &setup->machine, NULL));
    setup->graph = rh_graph_take_over(json, rh_json_at(root, "graph"),
                                      cJSON_IsTrue(rh_json_at(root, "rewritten")));
    return setup->graph && read_algorithms(json, setup->graph);
}

bool rh_protocol_read_setup(const char *text, rh_worker_setup *setup, rh_error *error) {
    rh_json json;
    bool ok = rh_json_parse(&json, text, "the pool's set-up", error) && read_setup(&json, setup);
    rh_json_free(&json);
    return ok;
}
