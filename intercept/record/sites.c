/* Looks up the function, file and line of each call site. That is done in the program, at its end,
 * so that a trace stays right when the program is edited and built again. */
#include "base/map.h"
#include "intercept/record/record.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef RH_HAS_LIBDW
#include <elfutils/libdwfl.h>
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rh_arena arena;
static rh_index_map known;
static const char **sites;
static int site_count;

void rh_site_keep(const void *address) {
    pthread_mutex_lock(&lock);
    if (++*rh_index_map_at(&known, (uintptr_t)address) == 0)
        RH_APPEND(&arena, sites, site_count, address);
    pthread_mutex_unlock(&lock);
}

typedef struct {
    const char *function, *file;
    int line;
} place;

#ifdef RH_HAS_LIBDW

/* libdw's own search would ask a server, from every rank. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word sum, char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)sum;
    *found = NULL;
    return -1;
}

static void *open_objects(void) {
    static const Dwfl_Callbacks CALLBACKS = {dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_other_file};
    Dwfl *objects = dwfl_begin(&CALLBACKS);
    if (objects) dwfl_linux_proc_report(objects, getpid());
    if (objects) dwfl_report_end(objects, NULL, NULL);
    return objects;
}

static void close_objects(void *objects) { dwfl_end(objects); }

static void look_up(void *objects, Dwarf_Addr address, place *found) {
    Dwfl_Module *module = objects ? dwfl_addrmodule(objects, address) : NULL;
    if (!module) return;
    if (!found->function) found->function = dwfl_module_addrname(module, address);
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
    /* Clang leaves out the index that the quick way needs. */
    if (!unit || dwarf_haspc(unit, address - bias) <= 0)
        for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
            if (dwarf_haspc(unit, address - bias) > 0) break;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line && dwarf_lineno(line, &found->line) == 0)
        found->file = dwarf_linesrc(line, NULL, NULL);
}

#else

static void *open_objects(void) { return NULL; }
static void close_objects(void *objects) { (void)objects; }
static void look_up(void *objects, uintptr_t address, place *found) {
    (void)objects, (void)address, (void)found;
}

#endif

/* Without its parameters. A C++ program has the function that does this. */
static int write_function(char *text, size_t room, const char *symbol) {
    char *(*demangle)(const char *, char *, size_t *, int *) =
        dlsym(RTLD_DEFAULT, "__cxa_demangle");
    bool is_mangled = demangle && strncmp(symbol, "_Z", 2) == 0;
    char *plain = is_mangled ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    const char *name = plain ? plain : symbol;
    size_t length = plain ? 1 + strcspn(name + 1, "(") : strcspn(name, ".");
    int written = snprintf(text, room, "%.*s", (int)(length < room ? length : room - 1), name);
    free(plain);
    return written;
}

static size_t describe(void *objects, const char *site, rh_source_record *source) {
    enum { ROOM = sizeof source->text / 2 - 1 };
    Dl_info symbol = {0};
    dladdr(site - 1, &symbol);
    place found = {.function = symbol.dli_sname};
    look_up(objects, (uintptr_t)(site - 1), &found);
    *source = (rh_source_record){(uintptr_t)site, .line = found.file ? (uint32_t)found.line : 0};
    char *file =
        source->text + 1 + write_function(source->text, ROOM, found.function ? found.function : "");
    if (found.file && source->line)
        snprintf(file, ROOM, "%s", basename(found.file));
    else
        snprintf(file, ROOM, "%s+%#tx", symbol.dli_fname ? basename(symbol.dli_fname) : "",
                 site - 1 - (const char *)symbol.dli_fbase);
    return (size_t)(strchr(file, 0) - (char *)source + 8) / 8 * 8;
}

void rh_sites_describe(void (*take)(const rh_source_record *source, size_t bytes)) {
    pthread_mutex_lock(&lock);
    void *objects = site_count ? open_objects() : NULL;
    for (int i = 0; i < site_count; i++) {
        rh_source_record source;
        size_t bytes = describe(objects, sites[i], &source);
        take(&source, bytes);
    }
    close_objects(objects);
    pthread_mutex_unlock(&lock);
}
