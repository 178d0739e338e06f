/* The file that holds a search's regions. What lies in them belongs to one version of the search.
 */
#include "search/snapshot.h"
#include "tests/simulated/unit.h"

static const rh_snapshot_label LABEL = {.fingerprint = 0x0123456789ABCDEF, .jobs = 3};

static void a_frozen_checkpoint_gives_its_label_and_its_regions(void **state) {
    (void)state;
    rh_error error;
    rh_arena arena = {0};
    rh_snapshot snapshot = {.arena = &arena};
    rh_snapshot_label label;
    char word[7];
    double times_us[2];
    RH_KEEP(&snapshot, word);
    RH_KEEP(&snapshot, times_us);
    assert_true(rh_snapshot_read_label(FROZEN "/checkpoint", &label, &error));
    assert_memory_equal(&label, &LABEL, sizeof label);
    assert_true(rh_snapshot_restore(&snapshot, LABEL, FROZEN "/checkpoint", &error));
    assert_string_equal(word, "frozen");
    assert_true(times_us[0] == 105 && times_us[1] == 0.125);
    rh_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frozen_checkpoint_gives_its_label_and_its_regions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
