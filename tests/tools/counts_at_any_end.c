/* Linked into a build for coverage, so that a process that does not end by exit() is counted too:
 * one that calls _exit, MPI_Abort or exec, and a worker that its pool kills. */
#include <gcov.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Programs that know nothing of this file ignore the signal. */
enum { LAST_CALL = SIGURG, PATIENCE_MS = 1000 };

int __real_execvp(const char *program, char *const *words);
int __real_kill(pid_t process, int signal_number);
__attribute__((weak)) int __real_MPI_Abort(void *comm, int status);

static void save_and_die(int signal_number) {
    (void)signal_number;
    __gcov_dump();
    raise(SIGKILL);
}

/* Each shared object has its own copy of this file, and may have counters of its own. */
__attribute__((constructor)) static void prepare(void) {
    at_quick_exit(__gcov_dump);
    sigaction(LAST_CALL, &(struct sigaction){.sa_handler = save_and_die}, NULL);
}

_Noreturn void __wrap__exit(int status) { quick_exit(status); }

int __wrap_MPI_Abort(void *comm, int status) {
    __gcov_dump();
    return __real_MPI_Abort(comm, status);
}

int __wrap_execvp(const char *program, char *const *words) {
    __gcov_dump();
    __gcov_reset();
    return __real_execvp(program, words);
}

static int is_living_child(pid_t process) {
    siginfo_t end = {0};
    return process > 0 && waitid(P_PID, (id_t)process, &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !end.si_pid;
}

int __wrap_kill(pid_t process, int signal_number) {
    if (signal_number == SIGKILL && is_living_child(process)) {
        __real_kill(process, LAST_CALL);
        for (int ms = 0; ms < PATIENCE_MS && is_living_child(process); ms++) usleep(1000);
    }
    return __real_kill(process, signal_number);
}
