/* Linked into a sanitized build, so that LeakSanitizer sees our leaks, but not MPI's or SimGrid's.
 *
 * MPI loses thousands of blocks when it starts and ends, many in modules that it unloads, which no
 * suppression can name. So what MPI_Init allocates is ignored, and leaks are sought before
 * MPI_Finalize in place of at exit. */
#include <sanitizer/lsan_interface.h>
#include <string.h>

extern char *program_invocation_short_name;

/* The simulator's memory lives as long as SimGrid's engine, and its pool may kill it while it
 * exits, which would leave LeakSanitizer's helper process behind. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) {
    return strcmp(program_invocation_short_name, "rehearse-simulator") == 0;
}

/* Weak, since not every program links MPI. */
__attribute__((weak)) int __real_MPI_Init(int *argc, char ***argv);
__attribute__((weak)) int __real_MPI_Init_thread(int *argc, char ***argv, int asked, int *given);
__attribute__((weak)) int __real_MPI_Finalize(void);

int __wrap_MPI_Init(int *argc, char ***argv) {
    __lsan_disable();
    int status = __real_MPI_Init(argc, argv);
    __lsan_enable();
    return status;
}

int __wrap_MPI_Init_thread(int *argc, char ***argv, int asked, int *given) {
    __lsan_disable();
    int status = __real_MPI_Init_thread(argc, argv, asked, given);
    __lsan_enable();
    return status;
}

int __wrap_MPI_Finalize(void) {
    __lsan_do_leak_check();
    return __real_MPI_Finalize();
}
