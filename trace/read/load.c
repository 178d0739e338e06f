/* Finds trace files and gives each to its reader. */
#include "trace/trace.h"

#include "trace/read/gpu/process.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static const rh_trace_format *const FORMATS[] = {&rh_native_format, &rh_caliper_format,
                                                 &rh_nsight_format, &rh_nsight_report_format,
                                                 &rh_kineto_format};
enum { FORMAT_COUNT = sizeof FORMATS / sizeof(rh_trace_format *), HEAD_BYTES = 1 << 14 };

static const rh_trace_format *format_by_name(const char *name) {
    for (int i = 0; i < FORMAT_COUNT; i++) {
        size_t length = strlen(FORMATS[i]->suffix);
        if (FORMATS[i]->recognises || strlen(name) < length) continue;
        if (strcasecmp(strchr(name, 0) - length, FORMATS[i]->suffix) == 0) return FORMATS[i];
    }
    return NULL;
}

static const rh_trace_format *format_of(const char *path) {
    char head[HEAD_BYTES + 1] = "";
    gzFile file = gzopen(path, "rbe");
    int length = file ? gzread(file, head, HEAD_BYTES) : 0;
    bool is_packed = file && !gzdirect(file);
    if (file) gzclose(file);
    for (int i = 0; length > 0 && i < FORMAT_COUNT; i++) {
        const rh_trace_format *format = FORMATS[i];
        if (is_packed && !format->unpacks) continue;
        if (format->beginning && strstr(head, format->beginning) == head) return format;
        if (format->recognises && format->recognises(head, (size_t)length)) return format;
    }
    return format_by_name(path);
}

static bool refuse_unknown(rh_error *error) {
    return RH_REFUSE(error, "is neither a trace of Rehearse's nor one of Caliper's (.cali), nor a "
                            "profile of Nsight Systems (.sqlite) or PyTorch (.json); if it is "
                            "compressed, unpack it");
}

static bool refuse_empty(const char *folder, rh_error *error) {
    return RH_REFUSE(error,
                     "%s: holds no " RH_TRACE_SUFFIX " or .cali file, and no profile of "
                     "Nsight Systems or PyTorch",
                     folder);
}

/* A pipe or a terminal can be read only once, and may keep its reader waiting. */
static bool is_plain_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* A report of Nsight's counts only while its export does not lie beside it. */
static bool is_listed(const char *folder, const char *name) {
    rh_path path = rh_path_join(folder, name);
    const rh_trace_format *named = format_by_name(name);
    if (named == &rh_nsight_report_format)
        return !rh_is_file(rh_nsight_export_path(path.text).text);
    if (named) return !rh_is_folder(path.text);
    return fnmatch("*.@(json|gz|tgz|tar)", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
           is_plain_file(path.text) && format_of(path.text);
}

static rh_folder_names list_traces(const char *folder, rh_arena *arena) {
    rh_folder_names all = rh_folder_list(folder, "*", arena), traces = {all.items, 0};
    for (char **name = all.items; all.count--; name++)
        if (is_listed(folder, *name)) traces.items[traces.count++] = *name;
    return traces;
}

bool rh_is_trace(const char *path) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    if (rh_is_folder(path)) return list_traces(path, &arena).count > 0;
    return is_plain_file(path) && format_of(path);
}

rh_folder_names rh_list_later_jobs(const char *folder, rh_arena *arena) {
    rh_folder_names found = rh_folder_list(folder, RH_JOB_PREFIX "+([0-9])", arena);
    rh_folder_names jobs = {found.items, 0};
    for (int i = 0; !arena->failed && i < found.count; i++) {
        rh_path path = rh_path_join(folder, found.items[i]);
        if (rh_folder_list(path.text, "rank-*" RH_TRACE_SUFFIX, arena).count)
            jobs.items[jobs.count++] = found.items[i];
    }
    return jobs;
}

static bool read_file(rh_builder *builder, const char *path) {
    if (rh_is_file(path) && !is_plain_file(path))
        return RH_REFUSE(builder->error, "%s: is a pipe or a device; save it as a file", path);
    FILE *file = fopen(path, "rbe");
    if (!file) return RH_REFUSE(builder->error, "%s: cannot be read: %s", path, strerror(errno));
    const rh_trace_format *format = format_of(path);
    bool ok = format ? format->read(builder, file, path) && !builder->failed
                     : refuse_unknown(builder->error);
    if (ferror(file)) ok = RH_REFUSE(builder->error, "cannot be read: %s", strerror(errno));
    fclose(file);
    return ok || rh_error_locate(builder->error, "%s", path);
}

static bool read_folder(rh_builder *builder, const char *path) {
    if (access(path, R_OK) != 0)
        return RH_REFUSE(builder->error, "%s: cannot be read: %s", path, strerror(errno));
    rh_folder_names names = list_traces(path, &builder->scratch);
    RH_TRY(rh_arena_ok(&builder->scratch, builder->error));
    for (int i = 0; i < names.count; i++)
        RH_TRY(read_file(builder, rh_path_join(path, names.items[i]).text));
    return names.count || refuse_empty(path, builder->error);
}

rh_trace *rh_trace_load(const char *const *paths, int path_count, rh_error *error) {
    rh_builder builder = {.error = error};
    if (!rh_builder_begin(&builder)) return NULL;
    bool ok = path_count || RH_REFUSE(error, "a trace is needed");
    for (int i = 0; ok && i < path_count; i++)
        ok = rh_is_folder(paths[i]) ? read_folder(&builder, paths[i])
                                    : read_file(&builder, paths[i]);
    if (ok && !builder.spans.length)
        ok = RH_REFUSE(error, "%s: holds no events; it is empty, or cut off before the first",
                       paths[0]);
    if (ok && path_count == 1)
        builder.trace->later_jobs = rh_list_later_jobs(paths[0], &builder.trace->arena);
    if (!builder.trace->origin) builder.trace->origin = "unknown";
    builder.failed |= !ok;
    return rh_builder_finish(&builder);
}
