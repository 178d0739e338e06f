/* Says what each imported table was taken as, what the machine lacks, and whether it is sound. */
#include "calibrate/import/import.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The places that are kept for what the fits assume, however many tables there are. */
enum { KEPT_NOTES = 18 };

static const char *placement_of(const rh_listing *table) {
    if (table->kind == RH_TIMES_COLLECTIVE) return rh_call_name(table->call);
    if (!table->run.nodes) return "between nodes (assumed; see --intra-node)";
    return rh_listing_is_within_node(table) ? "within a node" : "between nodes";
}

static void note_table(const rh_listing *table, rh_calibration *calibration) {
    static const char *const kinds[] = {
        [RH_TIMES_PING_PONG] = "a ping-pong ",
        [RH_TIMES_STREAM] = "a stream in one direction ",
        [RH_TIMES_TWO_STREAMS] = "the sum of streams in both directions ",
        [RH_TIMES_MANY_STREAMS] = "the sum of the streams of several pairs ",
        [RH_TIMES_MANY_PING_PONGS] = "the ping-pongs of several pairs ",
        [RH_TIMES_COLLECTIVE] = "the collective "};
    bool is_lone_assumed = table->kind == RH_TIMES_PING_PONG && table->pairs != 1 &&
                           strstr(table->title, " Multi Latency");
    bool is_memory_assumed = table->run.uses_gpu && table->run.buffers == RH_BUFFERS_UNSAID;
    rh_calibration_note(calibration,
                        "%s, line %d: %s, %d size%s, read as %s%s, in %s memory%s%s%s%s",
                        basename(table->path), table->line, table->title, table->row_count,
                        table->row_count == 1 ? "" : "s", kinds[table->kind], placement_of(table),
                        rh_memory_name(rh_listing_memory(table)),
                        is_memory_assumed ? " (assumed; see --memory)" : "",
                        is_lone_assumed ? ", of one pair (assumed, since no table is quicker)" : "",
                        table->ends_in_sent_bytes ? ", at the sizes that were transmitted" : "",
                        table->is_cut_off ? "; its last row is cut off, and left out" : "");
}

static const char *why_unusable(const rh_listing *table) {
    if (table->kind == RH_TIMES_OTHER && table->via == RH_VIA_NCCL && !table->knows_call)
        return "does not say which call it timed; put a line with the program's name before it, "
               "such "
               "as \"# all_gather_perf\" or \"# alltoall_perf\"";
    if (table->kind == RH_TIMES_OTHER) return "is a benchmark that cannot be imported";
    if (table->kind == RH_TIMES_MANY_STREAMS && rh_listing_is_within_node(table))
        return "is of several pairs within a node, where the model gives each rank its own link";
    return table->row_count ? "goes between host and device memory"
                            : "has no rows of numbers with blanks between them";
}

bool rh_note_tables(const rh_listings *tables, rh_calibration *calibration, rh_error *error) {
    const rh_listing *first_unusable = NULL;
    int unusable_count = 0, unlisted_count = 0;
    for (int i = 0; i < tables->count; i++) {
        if (!rh_listing_is_usable(&tables->items[i])) {
            if (!unusable_count++) first_unusable = &tables->items[i];
        } else if (calibration->note_count < RH_MAX_NOTES - KEPT_NOTES) {
            note_table(&tables->items[i], calibration);
        } else {
            unlisted_count++;
        }
    }
    for (int i = calibration->note_count - 1; unlisted_count && i >= 0; i--) {
        const char *note = calibration->notes[i];
        if (!rh_note_is_about(note, "about") || !strstr(note, " more table")) continue;
        unlisted_count += (int)fmin(RH_MAX_TABLES * 1e3, strtod(note + strlen("about:"), NULL));
        rh_calibration_drop_note(calibration, i);
    }
    if (unlisted_count)
        rh_calibration_note(calibration, "about: %d more table%s read", unlisted_count,
                            unlisted_count == 1 ? " was" : "s were");
    if (!first_unusable) return true;
    if (unusable_count == tables->count)
        return RH_REFUSE(error, "%s: line %d: %s %s", first_unusable->path, first_unusable->line,
                         first_unusable->title, why_unusable(first_unusable));
    rh_calibration_note(calibration, "not used: %d table%s; in %s, line %d, %s %s", unusable_count,
                        unusable_count == 1 ? "" : "s", basename(first_unusable->path),
                        first_unusable->line, first_unusable->title, why_unusable(first_unusable));
    return true;
}

void rh_note_missing_links(rh_machine *machine, rh_calibration *calibration) {
    for (int i = calibration->note_count - 1; i >= 0; i--)
        if (rh_note_is_about(calibration->notes[i], "missing: a table"))
            rh_calibration_drop_note(calibration, i);
    if (!machine->network.host.given)
        rh_calibration_note(calibration, "missing: a table of messages between nodes");
    if (machine->network.host.given && machine->topology.kind != RH_PLATFORM_FILE &&
        !rh_link_has_bandwidth(&machine->network, RH_HOST))
        rh_calibration_note(calibration, "missing: a table of large messages between nodes");
    if (!machine->intra_node.host.given)
        rh_calibration_note(calibration,
                            "missing: a table of messages within a node (--intra-node)");
}

/* The reader of machine files knows the range of each figure, so it is the judge of an import. */
bool rh_import_check(const rh_machine *machine, const rh_calibration *calibration,
                     const char *source, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_writer writer = {0};
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    rh_machine *copy = RH_NEW(&arena, rh_machine, 1);
    rh_machine_write(machine, calibration, &writer, NULL);
    bool ok = rh_arena_ok(&arena, error) && rh_text_ok(&writer.text, error);
    ok = ok && rh_json_parse(&json, writer.text.bytes, "the fit gives no sound machine", error);
    ok = ok && rh_machine_from_json(&json, json.root, copy, NULL);
    rh_text_free(&writer.text);
    return ok || rh_error_locate(error, "%s", source);
}
