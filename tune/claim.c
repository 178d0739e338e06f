/* Claims a folder by locking a file in it, which reads "PID HOST". The system drops the lock once
 * the run and its job have ended, however they did. */
#include "tune/claim.h"

#include "base/clock.h"
#include "base/folder_names.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ATTEMPTS = 500, RETRY_AFTER_US = 20000 };

typedef struct {
    pid_t id; /* 0 if it is unknown */
    char host[HOST_NAME_MAX + 1];
} holder;

static holder this_run(void) {
    holder self = {.id = getpid()};
    gethostname(self.host, sizeof self.host - 1);
    return self;
}

static holder read_holder(int lock) {
    char line[sizeof(holder) + 16] = "";
    char *host = NULL;
    if (pread(lock, line, sizeof line - 1, 0) < 0) return (holder){0};
    holder h = {.id = (pid_t)strtol(line, &host, 10)};
    snprintf(h.host, sizeof h.host, "%.*s", HOST_NAME_MAX, host + (*host == ' '));
    return h;
}

/* The job of a run that was killed holds the lock for the moment that it takes to end. */
static bool may_be_leaving(holder h) {
    return h.id <= 0 ||
           (strcmp(h.host, this_run().host) == 0 && kill(h.id, 0) != 0 && errno == ESRCH);
}

/* A run that ends removes the file, maybe between its opening and its locking here. */
static bool is_still_there(const rh_claim *claim) {
    struct stat opened;
    struct stat named;
    return fstat(claim->lock, &opened) == 0 && stat(claim->path.text, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* `before` is the run that has the lock, or that was killed with it. */
static bool try_lock(rh_claim *claim, holder *before, rh_error *error) {
    claim->lock = open(claim->path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (claim->lock < 0)
        return RH_FAIL(error, "%s: cannot be written: %s", claim->path.text, strerror(errno));
    /* A file system that has no locks is no reason to refuse the run. */
    bool is_free = flock(claim->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    *before = read_holder(claim->lock);
    claim->is_held = is_free && is_still_there(claim);
    if (!claim->is_held) close(claim->lock);
    if (is_free && !claim->is_held) before->id = 0;
    return true;
}

static void clear_after(holder killed, const char *folder) {
    char pattern[32];
    snprintf(pattern, sizeof pattern, ".rehearse-%d-*", (int)killed.id);
    rh_arena arena = {0};
    rh_folder_names names = rh_folder_list(folder, pattern, &arena);
    for (int i = 0; i < names.count; i++)
        rh_folder_remove(rh_path_join(folder, names.items[i]).text);
    rh_arena_free(&arena);
}

bool rh_claim_take(rh_claim *claim, const char *folder, rh_error *error) {
    if (!folder) return true;
    if (!rh_folder_make(folder, error)) return false;
    claim->path = rh_path_join(folder, ".rehearse.lock");
    holder before = {0};
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (!try_lock(claim, &before, error)) return false;
        if (claim->is_held || !may_be_leaving(before)) break;
        rh_sleep_us(RETRY_AFTER_US);
    }
    if (!claim->is_held)
        return RH_FAIL(error,
                       "%s: is in use by another run (process %d on %s); wait for it to end, or "
                       "name another folder with -o",
                       folder, (int)before.id, before.host);
    if (before.id) clear_after(before, folder);
    return (ftruncate(claim->lock, 0) == 0 &&
            dprintf(claim->lock, "%d %s", (int)getpid(), this_run().host) > 0) ||
           RH_FAIL(error, "%s: cannot be written: %s", claim->path.text, strerror(errno));
}

void rh_claim_release(rh_claim *claim) {
    if (!claim->is_held) return;
    unlink(claim->path.text);
    close(claim->lock);
    claim->is_held = false;
}
