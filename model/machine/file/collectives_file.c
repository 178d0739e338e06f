/* Reads and writes the "collectives" of a machine file. */
#include "model/machine/file/file.h"

#define AT(member) RH_MEMBER(rh_collective_cost, member)

static const rh_collective_cost BLANK = {.algorithm = RH_NONE};

typedef struct {
    rh_file_field rows[9];
    int count;
} cost_fields;

/* NCCL takes its own algorithms and needs no host, so it lacks the last three. */
static cost_fields fields_of(rh_call call, rh_call_form form) {
    cost_fields fields = {{{"ranks", AT(ranks), .range = {2, RH_MAX_RANKS, true}},
                           {"ranks_per_node", AT(ranks_per_node), .range = {1, RH_MAX_RANKS, true}},
                           {"bytes", AT(bytes), {0, 1e30, false}, .is_always_written = true},
                           {"time_us", AT(time_us), RH_TIME_RANGE},
                           {"call_us", AT(call_us), RH_TIME_RANGE},
                           {"message_stretch", AT(message_stretch), .range = {-1, 1000, false}},
                           {"algorithm", AT(algorithm), .words = rh_call_algorithms(call)},
                           {"round_us", AT(round_us), RH_TIME_RANGE, .is_always_written = true},
                           {"carries", AT(carries)}},
                          RH_COUNT(fields.rows) - (form == RH_BY_NCCL ? 3 : 0)};
    return fields;
}

/* The rows of one job, from `*item` on, which it moves past them. */
static bool read_table(const rh_json *json, const cJSON **item, const cost_fields *fields,
                       rh_collective_cost *rows, int *count) {
    for (*count = 0; *item; *item = (*item)->next) {
        rh_collective_cost cost = BLANK;
        RH_TRY(rh_fields_read(json, *item, RH_WORDS_N(fields->rows, fields->count), &cost));
        if (*count && !cost.ranks != !rows->ranks)
            return RH_JSON_REFUSE(json, *item,
                                  "\"ranks\" must be given at every size, or left out of all");
        if (!cost.ranks && cost.ranks_per_node)
            return RH_JSON_REFUSE(json, *item, "\"ranks_per_node\" needs \"ranks\" beside it");
        if (*count && !rh_are_of_one_job(&cost, rows)) break;
        if (*count && cost.bytes <= rows[*count - 1].bytes)
            return RH_JSON_REFUSE(json, *item, "\"bytes\" must rise from one size to the next");
        if (*count == RH_MAX_COLLECTIVE_SIZES)
            return RH_JSON_REFUSE(json, *item, "is one size too many for a job; the limit is %d",
                                  RH_MAX_COLLECTIVE_SIZES);
        rows[(*count)++] = cost;
    }
    return true;
}

static bool read_form(const rh_json *json, const cJSON *list, rh_call call, rh_call_form form,
                      rh_collective_costs *costs) {
    cost_fields fields = fields_of(call, form);
    RH_TRY(rh_json_list(json, list, &(int){0}));
    int job_count = 0;
    for (const cJSON *item = list ? list->child : NULL; item;) {
        const cJSON *first = item;
        rh_collective_cost rows[RH_MAX_COLLECTIVE_SIZES];
        rh_collective_table table = {.sizes = rows};
        RH_TRY(read_table(json, &item, &fields, rows, &table.count));
        if (!rh_collective_costs_put(costs, call, form, table, json->error))
            return rh_json_locate(json, first);
        if (rh_collective_tables_of(costs, call, form).count < ++job_count)
            return RH_JSON_REFUSE(json, first,
                                  "is of the same job as earlier sizes; list those together");
    }
    return true;
}

bool rh_collective_costs_from_json(const rh_json *json, const cJSON *object,
                                   rh_collective_costs *costs) {
    if (!object) return true;
    RH_TRY(rh_json_keys(json, object, rh_call_names()));
    for (rh_call call = 0; call < RH_CALL_COUNT; call++) {
        const cJSON *forms = rh_json_at(object, rh_call_name(call));
        if (forms) RH_TRY(rh_json_keys(json, forms, rh_call_form_names()));
        for (rh_call_form form = 0; form < RH_CALL_FORM_COUNT; form++)
            RH_TRY(read_form(json, rh_json_at(forms, rh_call_form_name(form)), call, form, costs));
    }
    return true;
}

static void write_form(const rh_collective_costs *costs, rh_call call, rh_call_form form,
                       bool states_ranks, rh_writer *writer) {
    rh_collective_tables tables = rh_collective_tables_of(costs, call, form);
    if (!tables.count) return;
    cost_fields fields = fields_of(call, form);
    rh_write_list(writer, rh_call_form_name(form), RH_MULTILINE);
    for (const rh_collective_table *t = tables.items; t < tables.items + tables.count; t++)
        for (int i = 0; i < t->count; i++) {
            rh_collective_cost cost = t->sizes[i];
            if (states_ranks) cost.ranks = rh_collective_table_ranks(t);
            rh_fields_write(&cost, &BLANK, RH_WORDS_N(fields.rows, fields.count), writer, NULL,
                            RH_INLINE);
        }
    rh_write_list_end(writer);
}

void rh_collective_costs_write(const rh_collective_costs *costs, bool states_ranks,
                               rh_writer *writer, const char *key) {
    if (!costs->row_count) return;
    rh_write_object(writer, key, RH_MULTILINE);
    for (rh_call call = 0; call < RH_CALL_COUNT; call++) {
        int count = 0;
        for (rh_call_form form = 0; form < RH_CALL_FORM_COUNT; form++)
            count += costs->of[call][form].count;
        if (!count) continue;
        rh_write_object(writer, rh_call_name(call), RH_MULTILINE);
        for (rh_call_form form = 0; form < RH_CALL_FORM_COUNT; form++)
            write_form(costs, call, form, states_ranks, writer);
        rh_write_object_end(writer);
    }
    rh_write_object_end(writer);
}
