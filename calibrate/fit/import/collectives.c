/* Makes a machine's collectives from imported tables. */
#include "calibrate/fit/import/collectives.h"

#include "calibrate/fit/collective_fit.h"
#include "calibrate/fit/import/links.h"

static bool import_table(const rh_listing *table, rh_machine *machine, rh_error *error) {
    const rh_circumstances *run = &table->run;
    const char *call = rh_call_name(table->call);
    if (run->ranks < 2) {
        rh_evidence_note(&machine->evidence,
                         "%s: its table is not used, since it needs 2 ranks or more; give --ranks",
                         call);
        return true;
    }
    int ranks_per_node = machine->ranks_per_node;
    if (run->nodes) machine->ranks_per_node = (run->ranks - 1) / run->nodes + 1;
    rh_evidence_note(&machine->evidence, "%s: fitted to %d ranks, at %d a node", call, run->ranks,
                     machine->ranks_per_node);
    rh_collective_samples samples = {table->call, false, run->ranks, table->rows, table->row_count};
    bool ok = rh_fit_collective(&samples, machine, error);
    machine->ranks_per_node = ranks_per_node;
    return ok || rh_error_locate(error, "%s: line %d: %s", table->path, table->line, table->title);
}

static bool is_collective(const rh_listing *table) {
    return table->kind == RH_TIMES_COLLECTIVE && rh_listing_is_usable(table);
}

static bool is_replaced(const rh_listings *tables, const rh_listing *table) {
    for (const rh_listing *later = table + 1; later < tables->items + tables->count; later++)
        if (is_collective(later) && later->call == table->call && later->run.ranks > 1) return true;
    return false;
}

bool rh_import_collectives(const rh_listings *tables, rh_machine *machine, rh_error *error) {
    for (int i = 0; i < tables->count; i++) {
        const rh_listing *table = &tables->items[i];
        if (is_collective(table) && !is_replaced(tables, table) &&
            !import_table(table, machine, error))
            return false;
    }
    return true;
}
