/* Fingerprints descriptions, and reads and writes what was found about them. */
#include "model/graph/findings.h"

#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 16 };

uint64_t rh_op_fingerprint(const rh_op *op) {
    /* In stored fingerprints, an exchange counts as a choice among exchanges. */
    int kind = rh_op_has_algorithms(op) ? RH_OP_CHOICE : (int)op->kind;
    if (rh_op_is_algorithm(op)) kind = RH_OP_EXCHANGE;
    int numbers[] = {kind, op->parent, op->pieces, (int)op->memory, (int)op->call};
    uint64_t hash = rh_hash_string(rh_hash_string(0, op->name), op->subject ? op->subject : "");
    for (int i = 0; i < RH_COUNT(numbers); i++) hash = rh_hash(hash, (uint64_t)numbers[i]);
    for (int i = 0; i < op->after_count; i++) hash = rh_hash_string(hash, op->after[i]);
    /* What follows leaves the hash of an op without these keys as stored fingerprints have it. */
    if (op->via == RH_VIA_NCCL) hash = rh_hash_string(hash, "nccl");
    if (op->capturable) hash = rh_hash_string(hash, "capturable");
    if (op->after_where_present) hash = rh_hash_string(hash, "after_where_present");
    if (op->chunks > 1) hash = rh_hash(rh_hash_string(hash, "chunks"), (uint64_t)op->chunks);
    if (op->fuse) hash = rh_hash_string(rh_hash_string(hash, "fuse"), op->fuse);
    if (op->after_previous_count) hash = rh_hash_string(hash, "after_previous");
    for (int i = 0; i < op->after_previous_count; i++)
        hash = rh_hash_string(hash, op->after_previous[i]);
    return hash;
}

/* The ranks count, since a smaller job may lack the messages that a dependence is about. */
uint64_t rh_graph_fingerprint(const rh_graph *graph) {
    graph = rh_as_described(graph);
    uint64_t hash = rh_hash_string((uint64_t)graph->ranks, graph->name ? graph->name : "");
    for (const rh_op *op = graph->ops; op < graph->ops + graph->declared_count; op++) {
        hash = rh_hash(hash, rh_op_fingerprint(op));
        for (int rank = 0; op->on && rank < graph->ranks; rank++)
            hash = rh_hash(hash, op->on[rank]);
    }
    if (graph->runs_ahead) hash = rh_hash_string(hash, "drain");
    return hash ? hash : 1;
}

bool rh_fingerprint_from_json(const rh_json *json, const cJSON *item, uint64_t *fingerprint) {
    const char *text = NULL;
    *fingerprint = 0;
    if (!rh_json_string(json, item, &text)) return false;
    if (!text) return true;
    if (strspn(text, "0123456789abcdef") != DIGITS || text[DIGITS])
        return RH_JSON_REFUSE(json, item,
                              "must be the %d hexadecimal digits that measuring wrote; remove it, "
                              "or measure again",
                              DIGITS);
    *fingerprint = strtoull(text, NULL, 16);
    return true;
}

void rh_fingerprint_write(uint64_t fingerprint, rh_writer *writer, const char *key) {
    char text[DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64, fingerprint);
    if (fingerprint) rh_write_string(writer, key, text);
}

static bool read_fault(const rh_json *json, const cJSON *item, rh_graph *graph) {
    static const char *const keys[] = {"description", "fault"};
    uint64_t description = 0;
    const char *fault = NULL;
    if (!item) return true;
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    RH_TRY(rh_json_require(json, item, keys[0]) && rh_json_require(json, item, keys[1]));
    RH_TRY(rh_fingerprint_from_json(json, rh_json_at(item, keys[0]), &description));
    RH_TRY(rh_json_copy(json, rh_json_at(item, keys[1]), &graph->arena, &fault));
    if (description == rh_graph_fingerprint(graph)) graph->findings.fault = fault;
    return true;
}

bool rh_findings_from_json(const rh_json *json, const cJSON *object, rh_graph *graph) {
    rh_findings *findings = &graph->findings;
    RH_TRY(rh_fingerprint_from_json(json, rh_json_at(object, "checked"), &findings->checked));
    RH_TRY(read_fault(json, rh_json_at(object, "shown_wrong"), graph));
    if (findings->checked && findings->checked != rh_graph_fingerprint(graph))
        findings->outdated = findings->checked;
    if (findings->outdated || findings->fault) findings->checked = 0;
    return rh_json_copy(json, rh_json_at(object, "warning"), &graph->arena, &findings->warning);
}

void rh_findings_write(const rh_graph *graph, rh_writer *writer) {
    const rh_findings *findings = &graph->findings;
    rh_fingerprint_write(findings->checked ? findings->checked : findings->outdated, writer,
                         "checked");
    if (findings->warning) rh_write_string(writer, "warning", findings->warning);
    if (!findings->fault) return;
    rh_write_object(writer, "shown_wrong", RH_MULTILINE);
    rh_fingerprint_write(rh_graph_fingerprint(graph), writer, "description");
    rh_write_string(writer, "fault", findings->fault);
    rh_write_object_end(writer);
}

bool rh_refuse_faulty(const char *source, const char *fault, rh_error *error) {
    return RH_FAIL(error,
                   "%s: a legal schedule of this step gave a wrong result\n  %s\n"
                   "  Mend the step, and measure it again",
                   source, fault);
}

bool rh_graph_has_no_fault(const rh_graph *graph, rh_error *error) {
    return !graph->findings.fault || rh_refuse_faulty(graph->source, graph->findings.fault, error);
}
