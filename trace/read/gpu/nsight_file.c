/* Opens Nsight Systems' files: an export, plain or gzipped, or a report that is first exported. */
#include "base/os/process.h"
#include "trace/read/gpu/nsight.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define REPORT_SUFFIX ".nsys-rep"

rh_path rh_nsight_export_path(const char *report) {
    size_t length = strlen(report), suffix = strlen(REPORT_SUFFIX);
    return rh_path_format("%.*s.sqlite", (int)(length > suffix ? length - suffix : length), report);
}

typedef struct {
    rh_path folder, file;
} scratch_file;

static bool make_scratch(scratch_file *scratch, rh_error *error) {
    const char *place = getenv("TMPDIR");
    rh_path folder = rh_path_join(place && *place ? place : "/tmp", "rehearse-XXXXXX");
    if (!mkdtemp(folder.text))
        return RH_FAIL(error, "cannot make %s: %s; set TMPDIR", folder.text, strerror(errno));
    *scratch = (scratch_file){folder, rh_path_join(folder.text, "profile.sqlite")};
    return true;
}

static void remove_scratch(scratch_file *scratch) {
    if (scratch->folder.text[0]) rh_folder_remove(scratch->folder.text);
}

#ifdef RH_HAS_SQLITE

#include <sqlite3.h>

static bool unpack(const char *path, const char *to, rh_error *error) {
    gzFile packed = gzopen(path, "rbe");
    FILE *plain = fopen(to, "wbe");
    char chunk[1 << 16];
    bool ok = packed && plain;
    for (int length = 0; ok && (length = gzread(packed, chunk, sizeof chunk)) > 0;)
        ok = fwrite(chunk, 1, (size_t)length, plain) == (size_t)length;
    if (packed) gzclose(packed);
    if (plain && fclose(plain) != 0) ok = false;
    return ok || RH_FAIL(error, "cannot be unpacked to %s: %s; set TMPDIR", to, strerror(errno));
}

/* As an immutable file, so that SQLite makes no journal or lock beside it. */
static bool read_database(rh_builder *builder, const char *stored, const char *path) {
    RH_CLEANUP(rh_text_free) rh_text address = {0};
    rh_text_format(&address, "file:");
    for (const char *c = stored; *c; c++) rh_text_format(&address, "%%%02X", (unsigned char)*c);
    rh_text_format(&address, "?immutable=1");
    RH_TRY(rh_text_ok(&address, builder->error));
    rh_nsight file = {.builder = builder};
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    bool ok = sqlite3_open_v2(address.bytes, &file.database, flags, NULL) == SQLITE_OK ||
              RH_REFUSE(builder->error, "cannot be opened: %s", sqlite3_errmsg(file.database));
#ifdef SQLITE_DBCONFIG_ENABLE_VIEW
    if (ok) sqlite3_db_config(file.database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif
    ok = ok && rh_nsight_read(&file, path);
    sqlite3_close(file.database);
    rh_index_map_free(&file.string_of);
    rh_arena_free(&file.arena);
    rh_text_free(&file.fault);
    return ok;
}

static bool read_export(rh_builder *builder, FILE *file, const char *path) {
    RH_CLEANUP(remove_scratch) scratch_file scratch = {0};
    if (fgetc(file) != 0x1F) return read_database(builder, path, path);
    RH_TRY(make_scratch(&scratch, builder->error));
    RH_TRY(unpack(path, scratch.file.text, builder->error));
    return read_database(builder, scratch.file.text, path);
}

#else

static bool read_database(rh_builder *builder, const char *stored, const char *path) {
    (void)stored, (void)path;
    return RH_REFUSE(builder->error, "is a profile of Nsight Systems, and this Rehearse was built "
                                     "without SQLite; install that, and build it again");
}

static bool read_export(rh_builder *builder, FILE *file, const char *path) {
    (void)file;
    return read_database(builder, path, path);
}

#endif

static bool read_report(rh_builder *builder, FILE *file, const char *path) {
    (void)file;
    rh_error *error = builder->error;
    RH_CLEANUP(remove_scratch) scratch_file scratch = {0};
    RH_TRY(make_scratch(&scratch, error));
    rh_path report = rh_path_format("%s%s", *path == '/' ? "" : "./", path);
    char *words[] = {"nsys", "export", "-t", "sqlite", "-o", scratch.file.text, report.text, NULL};
    pid_t child = rh_process_start(&(rh_command_line){words, .input = -1, .output = -1}, error);
    int status = child < 0 ? 0 : rh_process_wait(child);
    if (child >= 0 && !status && rh_is_file(scratch.file.text))
        return read_database(builder, scratch.file.text, path);
    RH_REFUSE(error, "must be exported first, and nsys %s", child < 0 ? "is not on the PATH" : "");
    if (child >= 0) rh_process_describe(status, error);
    return rh_error_append(error,
                           "; where Nsight Systems is installed, which needs no GPU, run\n"
                           "  nsys export -t sqlite -o '%s' '%s'\nand give Rehearse that file",
                           rh_nsight_export_path(path).text, path);
}

const rh_trace_format rh_nsight_format = {"Nsight Systems'", ".sqlite", "SQLite format 3", true,
                                          .read = read_export};
const rh_trace_format rh_nsight_report_format = {"Nsight Systems'", REPORT_SUFFIX,
                                                 .read = read_report};
