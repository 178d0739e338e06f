/* Names, lists, reads and writes files and folders. */
#include "base/os/file.h"

#include "base/os/clock.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

rh_path rh_path_format(const char *format, ...) {
    rh_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

rh_path rh_path_join(const char *folder, const char *name) {
    rh_path path = rh_path_format("%s", folder);
    size_t length = strlen(path.text);
    bool ends_in_slash = length && path.text[length - 1] == '/';
    snprintf(path.text + length, sizeof path.text - length, ends_in_slash ? "%s" : "/%s", name);
    return path;
}

rh_path rh_path_installed(const char *name) {
    static const char anchor = 0;
    Dl_info symbol;
    struct link_map *object = NULL;
    dladdr1(&anchor, &symbol, (void **)&object, RTLD_DL_LINKMAP);
    bool in_library = object && object->l_name[0];
    rh_path self = {""};
    if (!realpath(in_library ? object->l_name : "/proc/self/exe", self.text))
        return rh_path_format("%s", name);
    /* Programs and libraries all lie one folder below the top: bin, libexec, lib. */
    return rh_path_join(dirname(dirname(self.text)), name);
}

bool rh_is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

bool rh_file_has_appeared(const char *path) {
    rh_path copy = rh_path_format("%s", path);
    const char *around = dirname(copy.text);
    DIR *folder = opendir(around);
    if (!folder && strlen(around) < strlen(path) && rh_file_has_appeared(around))
        folder = opendir(around);
    if (folder) closedir(folder);
    return access(path, F_OK) == 0;
}

bool rh_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool rh_is_program(const char *path) {
    char start[5] = "";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    bool is_read = fgets(start, sizeof start, file);
    fclose(file);
    return is_read && (strcmp(start, "\177ELF") == 0 || strncmp(start, "#!", 2) == 0);
}

bool rh_is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

rh_folder_names rh_folder_list(const char *folder, const char *pattern, rh_arena *arena) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    arena->failed |= count < 0 && errno == ENOMEM;
    rh_folder_names names = {.items = RH_NEW(arena, char *, count > 0 ? count : 0)};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (names.items && fnmatch(pattern, name, FNM_EXTMATCH | FNM_PERIOD) == 0 &&
            (names.items[names.count] = rh_arena_string(arena, name)))
            names.count++;
        free(entries[i]);
    }
    free(entries);
    return names;
}

static bool read_bytes(FILE *file, rh_text *text, rh_error *error) {
    char chunk[8192];
    size_t length = 0;
    while ((length = fread(chunk, 1, sizeof chunk, file)) > 0) {
        if (text->length + length > RH_MAX_FILE_BYTES)
            return RH_REFUSE(error, "is larger than the limit of %d MiB", RH_MAX_FILE_BYTES >> 20);
        rh_text_add(text, chunk, length);
        if (!rh_text_ok(text, error)) return false;
    }
    return !ferror(file) || RH_REFUSE(error, "cannot be read: %s", strerror(errno));
}

static bool check_utf8(const rh_text *text, rh_error *error) {
    static const struct {
        const char *start, *kind;
    } others[] = {{"\177ELF", "a program or a library"},
                  {"\x1F\x8B", "compressed by gzip"},
                  {"PK\3\4", "a zip archive or a spreadsheet"},
                  {"SQLite format", "an SQLite database"}};
    for (size_t i = 0; i < RH_COUNT(others); i++)
        if (strncmp(rh_text_string(text), others[i].start, strlen(others[i].start)) == 0)
            return RH_REFUSE(error, "is %s, but a text file is needed", others[i].kind);
    int line = 1;
    for (size_t at = 0; at < text->length;) {
        const char *next = text->bytes + at;
        int length = *next & 0x80 ? rh_utf8_length(next) : *next != 0;
        if (!length)
            return RH_REFUSE(
                error,
                "line %d: byte 0x%02X%s is not UTF-8 text; save the file as UTF-8, not "
                "as UTF-16 or compressed",
                line, (unsigned char)*next, *next ? "" : " (NUL)");
        line += *next == '\n' || (*next == '\r' && next[1] != '\n');
        at += (size_t)length;
    }
    return true;
}

static void drop_byte_order_mark(rh_text *text) {
    if (strncmp(rh_text_string(text), "\xEF\xBB\xBF", 3) != 0) return;
    text->length -= 3;
    memmove(text->bytes, text->bytes + 3, text->length + 1);
}

bool rh_file_read(const char *path, rh_text *text, rh_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file && errno == ENOMEM) return RH_FAIL(error, "%s: out of memory", path);
    if (!file) return RH_REFUSE(error, "%s: cannot be read: %s", path, strerror(errno));
    bool ok = read_bytes(file, text, error) && check_utf8(text, error);
    fclose(file);
    drop_byte_order_mark(text);
    return ok || rh_error_locate(error, "%s", path);
}

static bool write_all(int file, const rh_text *text) {
    for (size_t done = 0; done < text->length;) {
        ssize_t written = write(file, text->bytes + done, text->length - done);
        if (written < 0) return false;
        done += (size_t)written;
    }
    return true;
}

/* Some file systems report a full disk only on closing. An earlier failure's errno is kept. */
static bool close_after(bool ok, int file) {
    int cause = errno;
    if (close(file) != 0 && ok) return false;
    errno = cause;
    return ok;
}

/* Writes a new hidden file in the folder of `target`, with the permissions of that file. */
static bool write_beside(rh_path target, const rh_text *text, bool flushes, rh_path *hidden) {
    struct stat earlier;
    bool exists = stat(target.text, &earlier) == 0;
    /* Processes on two nodes may have the same id. */
    *hidden = rh_path_format("%s/.rehearse-%d-%.0f.partial", dirname(target.text), (int)getpid(),
                             rh_clock_us());
    int file = open(hidden->text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0) return false;
    if (exists) fchmod(file, earlier.st_mode & ACCESSPERMS);
    return close_after(write_all(file, text) && (!flushes || fsync(file) == 0), file);
}

static bool discard(const rh_path *hidden, bool ok) {
    int cause = errno;
    unlink(hidden->text);
    errno = cause;
    return ok;
}

/* A symbolic link stays, and the file that it names is replaced. */
static rh_path target_of(const char *path) {
    rh_path target;
    return realpath(path, target.text) ? target : rh_path_format("%s", path);
}

static bool is_unprotected(const char *path) { return access(path, W_OK) == 0 || errno == ENOENT; }

static bool replace(const char *path, const rh_text *text) {
    rh_path target = target_of(path);
    rh_path hidden;
    RH_TRY(is_unprotected(path));
    if (!write_beside(target, text, true, &hidden)) return discard(&hidden, false);
    return rename(hidden.text, target.text) == 0 || discard(&hidden, false);
}

/* Renaming over a device, a pipe or the file behind standard output would destroy it. */
static bool is_stream(const char *path) {
    struct stat status;
    return strcmp(path, "/dev/stdout") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool append(const char *path, const rh_text *text) {
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return file >= 0 && close_after(write_all(file, text), file);
}

bool rh_file_write(const char *path, const rh_text *text, rh_error *error) {
    RH_TRY(rh_text_ok(text, error));
    bool ok = is_stream(path) ? append(path, text) : replace(path, text);
    return ok || RH_FAIL(error, "%s: cannot be written: %s", path, strerror(errno));
}

/* A path that can never be written is a wrong call, but a full disk is not. */
static rh_status status_of(int cause) {
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG ? RH_FAILED : RH_INVALID;
}

/* A writer that is killed leaves its hidden file. One that is at work has touched its own lately.
 */
static void remove_abandoned(rh_path target) {
    enum { ABANDONED_AFTER_S = 3600 };
    DIR *folder = opendir(dirname(target.text));
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fnmatch(".rehearse-+([0-9])-+([0-9]).partial", entry->d_name, FNM_EXTMATCH) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_S)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

static bool has_room(const char *path) {
    const rh_text probe = {.bytes = "\n", .length = 1};
    rh_path hidden;
    remove_abandoned(target_of(path));
    return discard(&hidden, write_beside(target_of(path), &probe, false, &hidden));
}

bool rh_file_check_writable(const char *path, rh_error *error) {
    if (rh_is_folder(path) || (*path && path[strlen(path) - 1] == '/'))
        return RH_REFUSE(error, "%s: is a folder; name a file", path);
    if (is_unprotected(path) && (is_stream(path) || has_room(path))) return true;
    rh_error_set(error, status_of(errno), "%s: cannot be written: %s", path, strerror(errno));
    return false;
}

static bool make_level(const char *path) {
    if (mkdir(path, 0777) == 0) return true;
    int cause = errno;
    bool exists = rh_is_folder(path);
    errno = cause;
    return exists;
}

static bool make_levels(char *path) {
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool ok = !*path || make_level(path);
        *slash = '/';
        if (!ok) return false;
    }
    return make_level(path);
}

bool rh_folder_make(const char *path, rh_error *error) {
    rh_path copy = rh_path_format("%s", path);
    if (make_levels(copy.text) && has_room(rh_path_join(path, ".rehearse").text)) return true;
    rh_error_set(error, status_of(errno), "%s: cannot be used as a folder: %s", path,
                 errno == EEXIST ? "a file has that name" : strerror(errno));
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void rh_folder_remove(const char *path) {
    enum { MOST_OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
