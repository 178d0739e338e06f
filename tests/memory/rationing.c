/* Refuses allocations in turn. Programs are linked with --wrap for the functions below. */
#include "rationing.h"

#include <cjson/cJSON.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>

void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void real_free(void *block) __asm__("__real_free");
void *rationed_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void *rationed_malloc(size_t size) __asm__("__wrap_malloc");
void *rationed_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void counted_free(void *block) __asm__("__wrap_free");

static struct {
    bool is_on, for_good, has_refused;
    int left;
    long live;
} rations;

void *rationed_realloc(void *block, size_t size) {
    if (rations.is_on && rations.left-- <= 0) {
        rations.has_refused = true;
        rations.is_on = rations.for_good;
        errno = ENOMEM;
        return NULL;
    }
    rations.live += !block;
    return real_realloc(block, size);
}

void counted_free(void *block) {
    rations.live -= block != NULL;
    real_free(block);
}

void *rationed_malloc(size_t size) { return rationed_realloc(NULL, size); }

void *rationed_calloc(size_t count, size_t size) {
    void *block = rationed_malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

__attribute__((constructor)) static void ration_cjson(void) {
    cJSON_InitHooks(&(cJSON_Hooks){rationed_malloc, counted_free});
}

void ration(int granted, bool for_good) {
    rations.is_on = true;
    rations.for_good = for_good;
    rations.has_refused = false;
    rations.left = granted;
}

bool end_rationing(void) {
    bool has_refused = rations.has_refused;
    rations.is_on = rations.has_refused = false;
    return has_refused;
}

long live_blocks(void) { return rations.live; }

int count_files(const char *folder) {
    DIR *entries = opendir(folder);
    int count = 0;
    if (!entries) return -1;
    for (const struct dirent *entry; (entry = readdir(entries));) count += entry->d_type != DT_DIR;
    closedir(entries);
    return count;
}
