/* Named state is saved, restored and compared. For two ranks. */
#include "harness.h"

#include <math.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>

#define B_FIRST "\"b\", \"a\""

enum { CELLS = 64 };

static rh_step *create_two(const char *device, rh_cpu_body a, rh_cpu_body b, void *data) {
    rh_step *step = create_step(device, RH_STAGE_IF_NEEDED);
    rh_step_cpu(step, "a", a, data);
    rh_step_cpu(step, "b", b, data);
    commit(step);
    return step;
}

static int count_call(void *data, int piece, int pieces) {
    ++*(int *)data;
    return do_nothing(data, piece, pieces);
}

static void ignore(void *data) { (void)data; }
static double nothing_at_all(void *data) { return data != NULL; }

static void assert_all_refuse(rh_step *step, const char *words) {
    rh_error errors[4] = {0};
    assert_ok(rh_step_add_candidates(step, schedule_file(B_FIRST), &errors[0]), &errors[0]);
    assert_false(rh_step_measure(step, scratch("graph.json"), &errors[0]) ||
                 rh_step_time(step, NULL, &errors[1]) || rh_step_tune(step, 96, &errors[2]) ||
                 rh_step_load(step, schedule_file(B_FIRST), &errors[3]));
    for (int i = 0; i < COUNT(errors); i++) {
        assert_error(&errors[i], RH_INVALID, words);
        assert_contains(errors[i].message,
                        "rh_step_state(step, array, count, MPI_DOUBLE, RH_HOST);");
    }
}

TEST(no_extra_step_runs_unless_the_state_is_named_or_all_hooks_are_given) {
    int calls = 0;
    rh_step *step = create_two("none", count_call, count_call, &calls);
    assert_all_refuse(step, "state is not named");
    rh_step_hooks(step, &(rh_hooks){NULL, NULL, ignore, nothing_at_all});
    assert_all_refuse(step, "lack save");
    rh_step_hooks(step, &(rh_hooks){NULL, ignore, NULL, nothing_at_all});
    assert_all_refuse(step, "lack restore");
    rh_step_hooks(step, &(rh_hooks){NULL, ignore, ignore, NULL});
    assert_all_refuse(step, "lack digest");
    rh_step_hooks(step, NULL);
    if (my_rank() == 0) rh_step_state(step, NULL, 0, MPI_INT, RH_HOST);
    assert_all_refuse(step, "rank 1: ");
    rh_step_state(step, NULL, 0, MPI_INT, RH_HOST);
    assert_all_refuse(step, "the named state is empty");
    assert_int_equal(calls, 0);
    rh_step_free(step);
}

static void assert_name_refused(void *buffer, size_t count, MPI_Datatype type, const char *words) {
    rh_error error = {0};
    rh_step *step = create_two("emulated", do_nothing, do_nothing, NULL);
    rh_step_state(step, count == 2 ? rh_step_allocate(step, RH_DEVICE, 8) : buffer, count, type,
                  RH_HOST);
    assert_false(rh_step_sync(step, &error));
    assert_error(&error, RH_INVALID, words);
    rh_step_free(step);
}

TEST(an_array_that_is_named_wrongly_is_refused) {
    int value = 0;
    assert_name_refused(NULL, 1, MPI_INT, "array 1 of rh_step_state() is NULL");
    assert_name_refused(&value, 1, MPI_DATATYPE_NULL, "has no datatype");
    assert_name_refused(&value, (size_t)-1, MPI_INT, "negative");
    assert_name_refused(NULL, 2, MPI_INT, "say RH_DEVICE");
}

/* `calls` is no part of the datatype. */
typedef struct {
    int label;
    double position[2];
    char calls;
    float mass;
} particle;

static int move(void *data, void *stream) {
    for (particle *p = data; p < (particle *)data + CELLS; p++) {
        p->position[1] = p->position[1] / 2 + p->label++;
        p->calls = 1;
    }
    return stream != NULL;
}

static int weigh(void *data, void *stream) {
    particle *last = (particle *)data + CELLS - 1;
    last->mass += (float)last->position[1];
    return stream != NULL;
}

static MPI_Datatype particle_type(void) {
    MPI_Datatype fields = MPI_DATATYPE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Aint offsets[] = {offsetof(particle, mass), offsetof(particle, label),
                          offsetof(particle, position)};
    MPI_Type_create_struct(3, (int[]){1, 1, 2}, offsets,
                           (MPI_Datatype[]){MPI_FLOAT, MPI_INT, MPI_DOUBLE}, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(particle), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&fields);
    return type;
}

static void check_particles(MPI_Datatype type, rh_memory memory, bool forgets) {
    particle start[CELLS];
    particle end[CELLS];
    rh_error error = {0};
    memset(start, 0, sizeof start);
    for (int i = 0; i < CELLS; i++) start[i].position[0] = start[i].label = i;
    rh_step *step = create_step("emulated", RH_STAGE_ALWAYS);
    particle *particles = rh_step_allocate(step, memory, sizeof start);
    rh_step_transfer(step, particles, start, sizeof start);
    rh_step_gpu(step, "a", move, particles);
    rh_step_gpu(step, "b", weigh, particles);
    if (!forgets) rh_step_after(step, "a");
    rh_step_state(step, particles, CELLS, type, memory);
    commit(step);
    assert_int_equal(rh_step_time(step, NULL, &error) &&
                         (!forgets || rh_step_load(step, schedule_file(B_FIRST), &error)),
                     !forgets);
    if (forgets) assert_error(&error, RH_FAILED, "array 1 of the state: item 63 has");
    rh_step_transfer(step, end, particles, sizeof end);
    for (int i = 0; i < CELLS; i++) start[i].calls = 1;
    assert_memory_equal(end, start, sizeof start);
    rh_step_free(step);
}

TEST(a_struct_with_gaps_is_restored_and_compared_in_either_memory) {
    MPI_Datatype type = particle_type();
    for (int i = 0; i < 4; i++) check_particles(type, i / 2 ? RH_DEVICE : RH_HOST, i % 2);
    MPI_Type_free(&type);
}

typedef struct {
    double *now, *next;
    double arrays[2][CELLS];
    double sum;
    float rough_sum;
} field;

static int advance_and_swap(void *data, int piece, int pieces) {
    field *f = data;
    double *old = f->now;
    for (int i = 0; i < CELLS; i++) f->next[i] = f->now[i] + 1;
    f->now = f->next;
    f->next = old;
    return do_nothing(data, piece, pieces);
}

TEST(pointers_that_a_body_swaps_must_be_named_too) {
    for (int names = 0; names < 2; names++) {
        field f = {f.arrays[0], f.arrays[1], .arrays = {{1, NAN, INFINITY}}};
        field before = f;
        rh_error error = {0};
        rh_step *step = create_two("none", advance_and_swap, do_nothing, &f);
        rh_step_state(step, f.arrays, (size_t)2 * CELLS, MPI_DOUBLE, RH_HOST);
        if (names) rh_step_state(step, &f.now, 2 * sizeof f.now, MPI_BYTE, RH_HOST);
        assert_int_equal(rh_step_load(step, schedule_file(B_FIRST), &error), names);
        if (names) assert_memory_equal(&f, &before, offsetof(field, sum));
        if (!names) assert_error(&error, RH_FAILED, "gave two results from one state");
        rh_step_free(step);
    }
}

typedef struct {
    double levels[3];
    int now;
} leapfrog;

static int leap(void *data, int piece, int pieces) {
    leapfrog *l = data;
    l->levels[(l->now + 1) % 3] = l->levels[(l->now + 2) % 3] + l->levels[l->now] / 8;
    l->now = (l->now + 1) % 3;
    return do_nothing(data, piece, pieces);
}

TEST(so_must_three_time_levels_that_rotate) {
    leapfrog l = {.levels = {1, 2, 3}};
    rh_error error = {0};
    rh_step *step = create_two("none", leap, do_nothing, &l);
    rh_step_state(step, l.levels, 3, MPI_DOUBLE, RH_HOST);
    assert_false(rh_step_load(step, schedule_file(B_FIRST), &error));
    assert_error(&error, RH_FAILED, "gave two results from one state");
    rh_step_free(step);
}

static int add_up(field *f, int half) {
    for (int i = 0; i < CELLS; i++) {
        f->sum += 1 / (3.0 + i + half * CELLS);
        f->rough_sum += 1 / (float)(3 + i + half * CELLS);
    }
    return 0;
}

static int add_first(void *data, int piece, int pieces) { return add_up(data, piece - pieces + 1); }
static int add_second(void *data, int piece, int pieces) {
    return add_up(data, piece - pieces + 2);
}

TEST(sums_may_differ_by_rounding_unless_they_are_named_as_bytes) {
    for (int as_bytes = 0; as_bytes < 2; as_bytes++) {
        field f = {0};
        rh_error error = {0};
        rh_step *step = create_two("none", add_first, add_second, &f);
        rh_step_state(step, &f.sum, as_bytes ? sizeof f.sum : 1, as_bytes ? MPI_BYTE : MPI_DOUBLE,
                      RH_HOST);
        rh_step_state(step, &f.rough_sum, 1, MPI_FLOAT, RH_HOST);
        assert_int_equal(rh_step_load(step, schedule_file(B_FIRST), &error), !as_bytes);
        if (as_bytes) assert_error(&error, RH_FAILED, "\"b\" must come after \"a\"");
        rh_step_free(step);
    }
}

static int count_exactly(void *data, int piece, int pieces) {
    double *count = data;
    return fmod(++*count, 1) != 0 || do_nothing(data, piece, pieces);
}

TEST(a_body_that_refuses_varied_data_is_checked_on_its_own) {
    double count = 0;
    rh_error error = {0};
    rh_step *step = create_two("none", count_exactly, do_nothing, &count);
    rh_step_state(step, &count, 1, MPI_DOUBLE, RH_HOST);
    assert_ok(rh_step_load(step, schedule_file(B_FIRST), &error), &error);
    run(step);
    assert_true(count == 1);
    rh_step_free(step);
}

TEST(measuring_with_both_ranks_on_one_core_leaves_a_warning_in_the_graph) {
    cpu_set_t all;
    cpu_set_t one;
    int core = sched_getcpu();
    int calls = 0;
    rh_error error = {0};
    rh_step *step = create_two("none", count_call, do_nothing, &calls);
    rh_step_state(step, &calls, 1, MPI_INT, RH_HOST);
    MPI_Bcast(&core, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);
    assert_int_equal(
        sched_getaffinity(0, sizeof all, &all) || sched_setaffinity(0, sizeof one, &one), 0);
    assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_contains(text_of(scratch("graph.json")),
                    "\"warning\": \"the machine was oversubscribed");
    assert_int_equal(calls, 0);
    rh_step_free(step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_extra_step_runs_unless_the_state_is_named_or_all_hooks_are_given),
        cmocka_unit_test(an_array_that_is_named_wrongly_is_refused),
        cmocka_unit_test(a_struct_with_gaps_is_restored_and_compared_in_either_memory),
        cmocka_unit_test(pointers_that_a_body_swaps_must_be_named_too),
        cmocka_unit_test(so_must_three_time_levels_that_rotate),
        cmocka_unit_test(sums_may_differ_by_rounding_unless_they_are_named_as_bytes),
        cmocka_unit_test(a_body_that_refuses_varied_data_is_checked_on_its_own),
        cmocka_unit_test(measuring_with_both_ranks_on_one_core_leaves_a_warning_in_the_graph),
    };
    return RUN_UNDER_MPI(tests);
}
