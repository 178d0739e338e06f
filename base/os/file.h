/* Files and folders.
 *
 * A text file is UTF-8, and is read whole. A file is written under a hidden name beside its own,
 * flushed to the disk and then renamed, so that a reader finds the old file or the new one, and
 * never a part of either. The hidden file of a writer that was killed is removed, once it is an
 * hour old, when its folder is next checked or made. */
#ifndef RH_BASE_OS_FILE_H
#define RH_BASE_OS_FILE_H

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>

enum { RH_MAX_FILE_BYTES = 64 << 20 };

/** A path that can be returned by value. One that would be too long is cut to a length that the
 *  system still refuses. */
typedef struct {
    char text[PATH_MAX + 1];
} rh_path;

rh_path rh_path_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
rh_path rh_path_join(const char *folder, const char *name);

/** The path of `name` below the build tree or installation that this code was loaded from. */
rh_path rh_path_installed(const char *name);

bool rh_is_file(const char *path);
bool rh_is_folder(const char *path);
/** Whether it is compiled, or a script. */
bool rh_is_program(const char *path);
bool rh_is_same_file(const char *a, const char *b);

/** Whether a file or folder exists that another node may just have made. NFS remembers that one was
 *  missing until the folder around it is opened again, which this does. */
bool rh_file_has_appeared(const char *path);

/** Reads a file into the empty `text`, without its byte-order mark. Refuses what is no UTF-8 text.
 *  The caller frees `text` in any case. */
bool rh_file_read(const char *path, rh_text *text, rh_error *error);

/** Replaces `path` with `text` in one step; after a failure an earlier file is unchanged. */
bool rh_file_write(const char *path, const rh_text *text, rh_error *error);

/** Finds out, before long work, whether rh_file_write() could succeed. */
bool rh_file_check_writable(const char *path, rh_error *error);

/** Makes a folder and those above it, unless they exist, and checks that it takes a file. */
bool rh_folder_make(const char *path, rh_error *error);

typedef struct {
    char **items;
    int count;
} rh_folder_names;

/** The names in `folder` that match an extended pattern of the shell's, such as "@(a|b)-*", with 2
 *  before 10. A folder that cannot be read has none. The arena says whether memory ran out. */
rh_folder_names rh_folder_list(const char *folder, const char *pattern, rh_arena *arena);

/** Removes a folder with all that it holds. Links are not followed. */
void rh_folder_remove(const char *path);

#endif
