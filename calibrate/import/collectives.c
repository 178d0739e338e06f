/* Makes a machine's collectives from imported tables. */
#include "calibrate/import/import.h"

#include "base/os/file.h"
#include "calibrate/fit/collective_fit.h"

#include <string.h>

static rh_lone_call call_of(const rh_listing *table, const rh_machine *machine) {
    const rh_circumstances *run = &table->run;
    rh_lone_call call = {table->call, rh_mpi_form(false, rh_listing_memory(table)), run->ranks,
                         machine->ranks_per_node};
    if (table->via == RH_VIA_NCCL) call.form = RH_BY_NCCL;
    if (run->nodes) call.ranks_per_node = (run->ranks - 1) / run->nodes + 1;
    if (run->ranks_per_node) call.ranks_per_node = run->ranks_per_node;
    if (call.ranks_per_node > run->ranks) call.ranks_per_node = run->ranks;
    return call;
}

static bool is_collective(const rh_listing *table) {
    return table->kind == RH_TIMES_COLLECTIVE && rh_listing_is_usable(table);
}

static bool are_same(rh_lone_call a, rh_lone_call b) {
    return a.call == b.call && a.form == b.form && a.ranks == b.ranks &&
           a.ranks_per_node == b.ranks_per_node;
}

/* Tables of one job are pooled with the first, if they agree. */
static bool import_job(const rh_listings *tables, const rh_listing *first, rh_machine *machine,
                       rh_calibration *calibration, rh_error *error) {
    RH_CLEANUP(rh_text_free) rh_text rows = {0};
    rh_lone_call call = call_of(first, machine);
    double difference = 0;
    for (const rh_listing *table = tables->items; table < tables->items + tables->count; table++) {
        if (!is_collective(table) || !are_same(call, call_of(table, machine))) continue;
        if (table < first) return true;
        RH_TRY(rh_listings_agree(first, table, &difference, error));
        rh_text_add(&rows, table->rows, (size_t)table->row_count * sizeof *table->rows);
    }
    RH_TRY(rh_text_ok(&rows, error));
    rh_collective_samples samples = {call, (const rh_size_sample *)rows.bytes,
                                     (int)(rows.length / sizeof(rh_size_sample))};
    int nodes = (call.ranks - 1) / call.ranks_per_node + 1;
    if (machine->nodes && machine->nodes < nodes && machine->topology.kind != RH_PLATFORM_FILE)
        machine->nodes = nodes;
    return rh_fit_collective(&samples, machine, calibration, error) ||
           rh_error_locate(error, "%s: line %d: %s", first->path, first->line, first->title);
}

/* How the note begins that lists the imported jobs of a call in one form. */
static rh_path start_of_note(rh_lone_call call) {
    const char *name = rh_call_name(call.call);
    if (call.form == RH_BY_NCCL)
        return rh_path_format("nccl: its %s is fitted to calls back to back, among ", name);
    return rh_path_format("%s%s: fitted to ", name,
                          call.form == RH_DEVICE_BLOCKING ? ", device memory" : "");
}

static int find_note(const rh_calibration *calibration, const char *start) {
    for (int i = 0; i < calibration->note_count; i++)
        if (strncmp(calibration->notes[i], start, strlen(start)) == 0) return i;
    return RH_NONE;
}

/* The tables that come with a named machine are credited to another, and give no trend with these.
 */
static bool has_others_tables(rh_lone_call call, const rh_calibration *calibration) {
    return find_note(calibration, start_of_note(call).text) == RH_NONE &&
           (find_note(calibration, "collectives, source:") != RH_NONE ||
            find_note(calibration, "nccl, source:") != RH_NONE);
}

static void note_jobs(const rh_machine *machine, rh_lone_call call, rh_calibration *calibration) {
    rh_path start = start_of_note(call);
    int old = find_note(calibration, start.text);
    if (old != RH_NONE) rh_calibration_drop_note(calibration, old);
    rh_collective_tables jobs =
        rh_collective_tables_of(&machine->collectives, call.call, call.form);
    RH_CLEANUP(rh_text_free) rh_text list = {0};
    for (int i = 0; i < jobs.count; i++)
        rh_text_format(&list, "%s%d",
                       !i                    ? ""
                       : i == jobs.count - 1 ? " and "
                                             : ", ",
                       jobs.items[i].sizes->ranks);
    rh_calibration_note(calibration, "%s%s ranks, at %d a node", start.text, rh_text_string(&list),
                        jobs.items[jobs.count - 1].sizes->ranks_per_node);
}

bool rh_import_collectives(const rh_listings *tables, rh_machine *machine,
                           rh_calibration *calibration, rh_error *error) {
    for (const rh_listing *table = tables->items; table && table < tables->items + tables->count;
         table++) {
        if (!is_collective(table)) continue;
        if (table->run.ranks < 2) {
            rh_calibration_note(calibration,
                                "%s: the table in %s is not used, since it does not show 2 ranks "
                                "or more; import it by itself, and give --ranks",
                                rh_call_name(table->call), table->path);
            continue;
        }
        rh_lone_call call = call_of(table, machine);
        if (has_others_tables(call, calibration))
            rh_collective_costs_drop(&machine->collectives, call.call, call.form);
        RH_TRY(import_job(tables, table, machine, calibration, error));
        note_jobs(machine, call, calibration);
    }
    return true;
}
