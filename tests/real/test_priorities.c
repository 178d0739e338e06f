/* A step issues each op on a stream of the priority that its schedule gives. For one rank. */
#include "runtime/devices/emulated.h"
#include "runtime/step.h"
#include "validate/run/checked_step.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { OPS = 3 };

static char names[OPS][2] = {"a", "b", "c"};

/* The device's functions have no room for a test's data. */
static struct {
    rh_device_table table;
    bool is_high[2 * RH_MAX_STREAMS];
    int stream_count;
    char issued[OPS + 1]; /* in capitals where the stream has high priority */
    char ran[OPS + 1];
} spy;

static bool add_stream(rh_device *device, bool urgent, int *stream) {
    spy.is_high[spy.stream_count++] = urgent;
    return rh_emulated_table.add_stream(device, urgent, stream);
}

static bool launch(rh_device *device, int stream, int (*body)(void *, void *), void *data,
                   const char *name) {
    spy.issued[strlen(spy.issued)] = (char)(spy.is_high[stream] ? toupper(*name) : *name);
    return rh_emulated_table.launch(device, stream, body, data, name);
}

static int note(void *name, void *stream) {
    (void)stream;
    spy.ran[strlen(spy.ran)] = *(char *)name;
    return 0;
}

static int open_step(void **state) {
    rh_error error = {0};
    rh_step *step = *state =
        rh_step_open(MPI_COMM_WORLD, &(rh_step_options){"test", .device = "emulated"}, &error);
    if (!step) return 1;
    memset(&spy, 0, sizeof spy);
    spy.table = rh_emulated_table;
    spy.table.add_stream = add_stream;
    spy.table.launch = launch;
    step->device->table = &spy.table;
    for (int op = 0; op < OPS; op++) rh_step_gpu(step, names[op], note, names[op]);
    return !rh_step_commit(step, &error);
}

static int free_step(void **state) {
    rh_step_free(*state);
    return 0;
}

/* Op i is on stream i. */
static rh_instructions compile(rh_step *step, rh_stream_set high_priority) {
    rh_schedule *schedule = rh_schedule_create(step->graph, &step->graph->arena);
    assert_non_null(schedule);
    *schedule = (rh_schedule){OPS, high_priority, false, 0};
    for (int op = 0; op < OPS; op++) schedule->order[op] = (rh_entry){op, op, 1};
    rh_instructions program = {0};
    assert_true(rh_step_compile(step, schedule, &program));
    return program;
}

static void run(rh_step *step, rh_instructions program, bool as_validation_does) {
    memset(spy.issued, 0, sizeof spy.issued);
    memset(spy.ran, 0, sizeof spy.ran);
    if (as_validation_does)
        rh_execute_for_check(step, program, (rh_check_mode){0}, &(rh_error){0});
    else
        assert_true(rh_step_execute(step, program));
}

static void schedules_that_take_turns_each_get_their_priorities(void **state) {
    const rh_instructions programs[] = {compile(*state, 2), compile(*state, 0), compile(*state, 5)};
    static const char *const expected[] = {"aBc", "abc", "AbC"};
    for (int turn = 0; turn < 12; turn++) {
        run(*state, programs[turn % 3], turn % 2);
        assert_string_equal(spy.issued, expected[turn % 3]);
    }
}

static void schedules_share_their_high_priority_streams(void **state) {
    for (int stream = 0; stream < OPS; stream++) compile(*state, rh_stream_set_of(stream));
    assert_int_equal(spy.stream_count, OPS + 1);
}

static void lagging_stream_is_overtaken_whatever_its_priority(void **state) {
    rh_step *step = *state;
    for (rh_stream_set high_priority = 0; high_priority < 1 << OPS; high_priority++) {
        rh_instructions program = compile(step, high_priority);
        for (int lagging = 0; lagging < OPS; lagging++) {
            rh_emulated_set_mode(step->device, RH_EMULATED_LAG + lagging, 0);
            run(step, program, false);
            assert_int_equal(spy.ran[OPS - 1], *names[lagging]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(schedules_that_take_turns_each_get_their_priorities,
                                        open_step, free_step),
        cmocka_unit_test_setup_teardown(schedules_share_their_high_priority_streams, open_step,
                                        free_step),
        cmocka_unit_test_setup_teardown(lagging_stream_is_overtaken_whatever_its_priority,
                                        open_step, free_step),
    };
    MPI_Init(NULL, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
