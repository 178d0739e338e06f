/* Reads the traces of PyTorch's profiler, Kineto: a document a rank. */
#include "base/random.h"
#include "trace/read/gpu/process.h"
#include "trace/read/gpu/values.h"

#include <math.h>
#include <rehearse/names.h>
#include <stdlib.h>

/* A host's op that says what the NCCL kernels that it launches do. */
typedef struct {
    int call; /* its host event */
    rh_device_op op;
} nccl_note;

typedef struct {
    rh_builder *builder;
    rh_value_reader *values;
    rh_profiled_process process;
    rh_text notes;
    long rank, world_size, untimed_count;
    double epoch_us, warps_an_sm;
    const char *host;
} reading;

static double number_at(const cJSON *object, const char *key, double otherwise) {
    const cJSON *item = rh_json_at(object, key);
    return cJSON_IsNumber(item) && fabs(item->valuedouble) < 9e18 ? item->valuedouble : otherwise;
}

static const char *string_at(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(rh_json_at(object, key));
    return text ? text : "";
}

static double item_bytes(const char *type) {
    static const struct {
        const char *word;
        double bytes;
    } TYPES[] = {{"float8", 1},         {"half", 2},   {"float16", 2}, {"short", 2},
                 {"complexdouble", 16}, {"double", 8}, {"long", 8},    {"int64", 8},
                 {"complex", 8},        {"char", 1},   {"byte", 1},    {"bool", 1}};
    for (int i = 0; i < RH_COUNT(TYPES); i++)
        if (strcasestr(type, TYPES[i].word)) return TYPES[i].bytes;
    return 4;
}

/* The size is that of the whole input, until the team's is known. */
static void read_collective(const cJSON *args, rh_device_op *op) {
    const char *name = string_at(args, "Collective name");
    if (*name) op->call = strstr(name, "barrier") ? (int)RH_ALLREDUCE : rh_nccl_call_in(name);
    op->team_size = (int)fmax(0, fmin(number_at(args, "Group size", 0), RH_MAX_TRACE_RANKS));
    if (op->team_size)
        op->team = rh_hash_string(rh_hash_string(0, string_at(args, "Process Group Name")),
                                  string_at(args, "Process Group Ranks"));
    op->bytes = fmax(0, number_at(args, "In msg nelems", 0)) * item_bytes(string_at(args, "dtype"));
    const cJSON *sizes = cJSON_GetArrayItem(rh_json_at(args, "Input Dims"), 0), *size = NULL;
    const char *type = cJSON_GetStringValue(cJSON_GetArrayItem(rh_json_at(args, "Input type"), 0));
    if (*name || !type || !cJSON_IsNumber(cJSON_GetArrayItem(sizes, 0))) return;
    op->bytes = item_bytes(type);
    cJSON_ArrayForEach (size, sizes) op->bytes = fmin(1e13, op->bytes * fmax(0, size->valuedouble));
}

static int64_t stream_of(const cJSON *args, const char *key) {
    double stream = number_at(args, key, -1);
    if (stream < 0 || stream >= UINT32_MAX) return -1;
    return rh_stream_key((int64_t)number_at(args, "device", 0), (int64_t)stream);
}

static void read_device_event(reading *r, const cJSON *event, rh_device_event e, bool is_copy) {
    const cJSON *args = rh_json_at(event, "args");
    const char *name = string_at(event, "name");
    e.stream = stream_of(args, "stream");
    if (e.stream < 0) e.stream = rh_stream_key(0, (int64_t)number_at(event, "tid", 0));
    rh_process_name_kernel(r->builder, name, &e);
    e.op.share = (float)fmax(0, fmin(1e6, number_at(args, "warps per SM", 0)));
    if (e.op.kind == RH_DEVICE_NCCL) read_collective(args, &e.op);
    if (is_copy && (strstr(name, "DtoH") || strstr(name, "HtoD"))) {
        e.op.kind = strstr(name, "DtoH") ? RH_DEVICE_TO_HOST : RH_DEVICE_TO_DEVICE;
        e.op.bytes = fmax(0, fmin(1e13, number_at(args, "bytes", 0)));
        e.region = rh_builder_region(r->builder, name, RH_ACTIVITY_TRANSFER);
    }
    rh_builder_append(r->builder, &r->process.device, &e, sizeof e);
}

static void read_host_event(reading *r, const cJSON *event, rh_host_event e) {
    const char *name = string_at(event, "name");
    if (strncmp(name, RH_PROFILER_STEP "#", sizeof RH_PROFILER_STEP) == 0) name = RH_PROFILER_STEP;
    e.thread = (int64_t)number_at(event, "tid",
                                  (double)(rh_hash_string(0, string_at(event, "tid")) >> 12));
    e.region = e.correlation ? rh_process_call_region(r->builder, name)
                             : rh_builder_region(r->builder, name, RH_ACTIVITY_WORK);
    nccl_note note = {rh_builder_append(r->builder, &r->process.calls, &e, sizeof e),
                      {.call = RH_ABSENT}};
    bool is_nccl = strncmp(name, "nccl:", strlen("nccl:")) == 0;
    if (is_nccl) note.op.call = rh_nccl_call_in(name);
    if (!is_nccl && !rh_json_at(rh_json_at(event, "args"), "Collective name")) return;
    read_collective(rh_json_at(event, "args"), &note.op);
    rh_builder_append(r->builder, &r->notes, &note, sizeof note);
}

static bool is_one_of(const char *category, const char *a, const char *b) {
    return strcasecmp(category, a) == 0 || strcasecmp(category, b) == 0;
}

static void read_event(reading *r, const cJSON *event) {
    const char *category = string_at(event, "cat");
    const cJSON *args = rh_json_at(event, "args");
    double start_us = number_at(event, "ts", NAN), length_us = number_at(event, "dur", NAN);
    if (strcmp(string_at(event, "ph"), "X") != 0) return;
    bool is_timed = !isnan(start_us) && !isnan(length_us);
    r->untimed_count += !is_timed;
    /* The profiler gives 0 for a time that it has lost. */
    if (!is_timed || length_us < 0 || (start_us == 0 && length_us == 0)) return;
    int64_t correlation = (int64_t)number_at(args, "correlation", 0);
    bool is_copy = is_one_of(category, "gpu_memcpy", "memcpy");
    if (is_copy || is_one_of(category, "kernel", "gpu_memset") || !strcasecmp(category, "memset")) {
        rh_device_event e = {start_us, start_us + length_us, .correlation = correlation};
        read_device_event(r, event, e, is_copy);
    } else if (strcmp(category, "cuda_sync") == 0) {
        rh_sync_record sync = {correlation, stream_of(args, "stream"),
                               stream_of(args, "wait_on_stream"),
                               (int64_t)number_at(args, "wait_on_cuda_event_record_corr_id", -1)};
        rh_builder_append(r->builder, &r->process.syncs, &sync, sizeof sync);
    } else if (is_one_of(category, "cuda_runtime", "runtime") || !strcmp(category, "cuda_driver")) {
        read_host_event(
            r, event, (rh_host_event){start_us, start_us + length_us, .correlation = correlation});
    } else if (is_one_of(category, "cpu_op", "operator") || !strcmp(category, "user_annotation")) {
        read_host_event(r, event, (rh_host_event){start_us, .end_us = start_us + length_us});
    }
}

static bool expect(reading *r, char c) {
    rh_value_reader *values = r->values;
    if (rh_values_take(values, c)) return true;
    values->is_cut_off = !rh_values_peek(values);
    return !values->is_cut_off &&
           RH_REFUSE(r->builder->error, "byte %llu: is not JSON: '%c' is due",
                     (unsigned long long)(values->passed + values->at), c);
}

static bool read_events(reading *r) {
    RH_TRY(expect(r, '['));
    while (!rh_values_take(r->values, ']')) {
        cJSON *event = rh_values_next(r->values, r->builder->error);
        RH_TRY(event);
        if (cJSON_IsObject(event)) read_event(r, event);
        cJSON_Delete(event);
        RH_TRY(!r->builder->failed && (rh_values_peek(r->values) == ']' || expect(r, ',')));
    }
    return true;
}

static bool read_fact(reading *r, const char *key) {
    cJSON *value = rh_values_next(r->values, r->builder->error);
    RH_TRY(value);
    if (strcmp(key, "distributedInfo") == 0) {
        r->rank = (long)fmax(RH_ABSENT, number_at(value, "rank", RH_ABSENT));
        r->world_size = (long)number_at(value, "world_size", 0);
    } else if (strcmp(key, "baseTimeNanoseconds") == 0 && fabs(value->valuedouble) < 9e18) {
        r->epoch_us = value->valuedouble / 1e3;
    } else if (strcmp(key, "deviceProperties") == 0) {
        const cJSON *first = cJSON_GetArrayItem(value, 0);
        r->warps_an_sm = fmax(1, number_at(first, "maxThreadsPerMultiprocessor", 2048) /
                                     fmax(1, number_at(first, "warpSize", 32)));
    } else if (strcmp(key, "host_name") == 0 && cJSON_IsString(value)) {
        r->host = rh_arena_string(&r->builder->trace->arena, value->valuestring);
    }
    cJSON_Delete(value);
    return true;
}

static bool read_members(reading *r) {
    RH_TRY(expect(r, '{'));
    while (!rh_values_take(r->values, '}')) {
        cJSON *key = rh_values_next(r->values, r->builder->error);
        RH_TRY(key);
        const char *name = cJSON_IsString(key) ? key->valuestring : "";
        bool ok = expect(r, ':') &&
                  (strcmp(name, "traceEvents") == 0 ? read_events(r) : read_fact(r, name));
        cJSON_Delete(key);
        RH_TRY(ok && (rh_values_peek(r->values) == '}' || expect(r, ',')));
    }
    return true;
}

/* Adds what the host's ops round its launch know of a kernel. */
static void complete_collective(const reading *r, rh_index_map *note_of, rh_device_op *op) {
    const rh_span *spans = RH_ITEMS(rh_span, r->builder->spans);
    for (int span = op->launch; span != RH_ABSENT; span = spans[span].parent) {
        int index = *rh_index_map_at(note_of, (uint64_t)span);
        if (index == RH_ABSENT) continue;
        const rh_device_op *noted = &RH_ITEMS(nccl_note, r->notes)[index].op;
        if (op->call == RH_ABSENT) op->call = noted->call;
        if (op->bytes == 0) op->bytes = noted->bytes;
        if (!op->team_size) op->team = noted->team, op->team_size = noted->team_size;
    }
    double ranks = op->team_size ? op->team_size : fmax(1, (double)r->world_size);
    if (op->team_size == r->world_size && !op->team) op->team = 1;
    if (op->call == RH_ALLTOALL || op->call == RH_REDUCE_SCATTER || op->call == RH_SCATTER)
        op->bytes = ceil(op->bytes / ranks);
}

static bool add_rank(reading *r, const char *path) {
    rh_builder *builder = r->builder;
    rh_trace *trace = builder->trace;
    int first_op = trace->device_op_count;
    RH_TRY(rh_builder_note_rank(builder, r->rank, r->world_size));
    rh_pending_rank *pending =
        rh_process_add(builder, &r->process, path, (int)r->rank, r->epoch_us);
    RH_TRY(pending);
    pending->rank.is_cut_off = r->values->is_cut_off;
    if (r->host) pending->rank.host = r->host;
    rh_index_map note_of = {0};
    for (int i = 0; i < RH_LENGTH(nccl_note, r->notes); i++) {
        int call = RH_ITEMS(nccl_note, r->notes)[i].call;
        *rh_index_map_at(&note_of, (uint64_t)RH_ITEMS(rh_host_event, r->process.calls)[call].span) =
            i;
    }
    for (int i = first_op; i < trace->device_op_count; i++) {
        rh_device_op *op = &trace->device_ops[i];
        op->share = (float)fmin(1, op->share / r->warps_an_sm);
        if (op->kind == RH_DEVICE_NCCL) complete_collective(r, &note_of, op);
    }
    rh_builder_end_rank(builder);
    return rh_index_map_free(&note_of) || rh_out_of_memory(builder->error);
}

static bool read_document(rh_builder *builder, rh_value_reader *values, const char *path) {
    reading r = {builder, values, .rank = RH_ABSENT, .warps_an_sm = 64};
    rh_path name =
        values->is_archive ? rh_path_join(path, values->member) : rh_path_format("%s", path);
    bool ok = (read_members(&r) || values->is_cut_off) && !builder->failed;
    bool has_events = r.process.calls.length || r.process.device.length;
    if (ok && has_events && r.untimed_count)
        rh_builder_warn(
            builder, "%s: %ld of its events lack a number in \"ts\" or \"dur\", and are left out",
            name.text, r.untimed_count);
    if (ok && has_events)
        ok = add_rank(&r, name.text);
    else if (ok && r.untimed_count)
        ok = RH_REFUSE(builder->error, "its events lack a number in \"ts\" or \"dur\"");
    else if (ok && values->is_cut_off)
        rh_builder_warn(builder, "%s is cut off before its first event", name.text);
    rh_profiled_process_free(&r.process);
    rh_text_free(&r.notes);
    return ok || (values->is_archive && rh_error_locate(builder->error, "%s", values->member));
}

static bool read_file(rh_builder *builder, FILE *file, const char *path) {
    (void)file;
    RH_CLEANUP(rh_values_close) rh_value_reader values = {0};
    RH_TRY(rh_values_open(&values, path, builder->error));
    if (!builder->trace->origin) builder->trace->origin = "PyTorch";
    while (rh_values_next_document(&values)) RH_TRY(read_document(builder, &values, path));
    if (values.is_archive && values.is_cut_off)
        rh_builder_warn(builder, "%s is cut off; the ranks that it holds are used", path);
    return true;
}

/* Not by "traceEvents" alone, which the exports of `rehearse report` have too. */
static bool recognises(const char *head, size_t length) {
    static const char *const SIGNS[] = {"\"schemaVersion\"", "\"deviceProperties\"",
                                        "\"distributedInfo\"", "\"cuda_runtime\"", "\"cpu_op\""};
    if (rh_is_tar(head, length)) return true;
    for (int i = 0; i < RH_COUNT(SIGNS); i++)
        if (head[strspn(head, "\xEF\xBB\xBF \t\r\n")] == '{' && strstr(head, SIGNS[i])) return true;
    return false;
}

const rh_trace_format rh_kineto_format = {"PyTorch's", ".json", .unpacks = true,
                                          .recognises = recognises, .read = read_file};
