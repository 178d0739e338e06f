/* Dependences that are derived from what ops read and write. For two ranks. */
#include "harness.h"

#include <stdio.h>
#include <string.h>

static bool allows(rh_step *step, const char *order) {
    rh_error error = {0};
    rh_step_skip_checks(step);
    if (rh_step_load(step, schedule_file(order), &error)) return true;
    if (!strstr(error.message, "can deadlock")) assert_contains(error.message, "which it needs");
    return false;
}

typedef void (*access)(rh_step *step, const char *name);

static void work(rh_step *step, const char *name, access use, const char *data) {
    rh_step_cpu(step, name, do_nothing, NULL);
    if (use) use(step, data);
}

static bool may_swap(access first, access second, const char *second_data) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    work(step, "a", first, "x");
    work(step, "b", second, second_data);
    commit(step);
    assert_true(allows(step, "\"a\", \"b\""));
    bool may = allows(step, "\"b\", \"a\"");
    rh_step_free(step);
    return may;
}

TEST(a_read_follows_a_write) { assert_false(may_swap(rh_step_writes, rh_step_reads, "x")); }
TEST(a_write_follows_a_read) { assert_false(may_swap(rh_step_reads, rh_step_writes, "x")); }
TEST(a_write_follows_a_write) { assert_false(may_swap(rh_step_writes, rh_step_writes, "x")); }
TEST(two_reads_stay_unordered) { assert_true(may_swap(rh_step_reads, rh_step_reads, "x")); }
TEST(other_data_stay_unordered) { assert_true(may_swap(rh_step_writes, rh_step_writes, "y")); }

static void post_sum(rh_step *step) {
    int *values = rh_step_allocate(step, RH_HOST, 2 * sizeof(int));
    rh_step_collective(
        step, "sum", &(rh_collective){RH_ALLREDUCE, values, values + 1, 1, MPI_INT, .op = MPI_SUM});
    rh_step_reads(step, "part");
    rh_step_writes(step, "total");
}

TEST(messages_hold_their_data_until_a_wait_that_is_described_later) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    post_sum(step);
    work(step, "look", rh_step_reads, "part");
    work(step, "reuse", rh_step_writes, "part");
    work(step, "use", rh_step_reads, "total");
    rh_step_wait(step, "done", "sum");
    commit(step);
    assert_true(allows(step, "\"sum\", \"look\", \"done\", \"use\", \"reuse\""));
    assert_false(allows(step, "\"sum\", \"look\", \"use\", \"done\", \"reuse\""));
    assert_false(allows(step, "\"sum\", \"look\", \"reuse\", \"done\", \"use\""));
    rh_step_free(step);
}

TEST(a_write_in_an_alternative_does_not_stand_for_earlier_uses) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    work(step, "first", rh_step_writes, "x");
    rh_step_choice(step, "choice");
    work(step, "change", rh_step_writes, "x");
    work(step, "leave", NULL, NULL);
    rh_step_end(step);
    work(step, "last", rh_step_reads, "x");
    commit(step);
    assert_true(allows(step, "\"leave\", \"first\", \"last\""));
    assert_false(allows(step, "\"leave\", \"last\", \"first\""));
    assert_false(allows(step, "\"first\", \"last\", \"change\""));
    rh_step_free(step);
}

TEST(what_follows_a_wait_in_a_group_that_reads_its_data_comes_after_it) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    post_sum(step);
    rh_step_group(step, "finish");
    rh_step_reads(step, "total");
    rh_step_wait(step, "done", "sum");
    work(step, "use", NULL, NULL);
    rh_step_end(step);
    commit(step);
    assert_true(allows(step, "\"sum\", \"done\", \"use\""));
    assert_false(allows(step, "\"sum\", \"use\", \"done\""));
    rh_step_free(step);
}

/* ---- Random programs: statements `values[to] = f(values[from])` ---- */

enum { VALUES = 6, STATEMENTS = 8, PROGRAMS = 12, SWAPS = 100 };
typedef enum { ON_HOST, ON_DEVICE, CHOICE, EXCHANGE, SUM, WAITED_SUM, FORMS } form;

typedef struct {
    form form;
    int number, from, to;
    uint64_t *values;
} statement;

typedef struct {
    char name[32];
    int statement;
    int reads, writes; /* a value, or -1 */
    bool waits, on_stream;
} leaf;

typedef struct {
    rh_step *step;
    uint64_t random;
    uint64_t values[VALUES], expected[VALUES];
    statement statements[STATEMENTS];
    leaf order[4 * STATEMENTS];
    int length;
} program;

static int below(program *p, int bound) {
    p->random = p->random * 6364136223846793005U + 1442695040888963407U;
    return (int)(p->random >> 33) % bound;
}

static int compute(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    const statement *s = data;
    s->values[s->to] = s->values[s->from] * 1000003 + (uint64_t)s->number;
    return 0;
}

static int compute_on_device(void *data, void *stream) {
    (void)stream;
    return compute(data, 0, 1);
}

static void start(uint64_t *values) {
    for (int i = 0; i < VALUES; i++) values[i] = (uint64_t)(17 * my_rank()) + (uint64_t)i + 1;
}

static void interpret(statement s, uint64_t *values) {
    s.values = values;
    if (s.form == EXCHANGE)
        MPI_Sendrecv(&values[s.from], 1, MPI_UINT64_T, 1 - my_rank(), 0, &values[s.to], 1,
                     MPI_UINT64_T, 1 - my_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (s.form >= SUM)
        MPI_Allreduce(&values[s.from], &values[s.to], 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    else
        compute(&s, 0, 1);
}

static leaf named(const statement *s, const char *role) {
    leaf l = {.statement = s->number, .reads = s->from, .writes = s->to};
    snprintf(l.name, sizeof l.name, "%s%d", role, s->number);
    return l;
}

static void declare(const program *p, leaf l) {
    if (l.reads >= 0) rh_step_reads(p->step, (char[]){(char)('a' + l.reads), 0});
    if (l.writes >= 0) rh_step_writes(p->step, (char[]){(char)('a' + l.writes), 0});
}

static void append(program *p, leaf l) {
    declare(p, l);
    p->order[p->length++] = l;
}

static void append_wait(program *p, leaf posted) {
    leaf wait = posted;
    wait.waits = true;
    snprintf(wait.name, sizeof wait.name, "%.20s_done", posted.name);
    rh_step_wait(p->step, wait.name, posted.name);
    p->order[p->length++] = wait;
}

static void describe_exchange(program *p, const statement *s) {
    leaf send = named(s, "send");
    leaf recv = named(s, "recv");
    send.writes = recv.reads = -1;
    rh_step_send(p->step, send.name, send.name, RH_HOST);
    rh_step_message(p->step, &p->values[s->from], 1, MPI_UINT64_T, 1 - my_rank());
    append(p, send);
    rh_step_recv(p->step, recv.name, send.name, RH_HOST);
    rh_step_message(p->step, &p->values[s->to], 1, MPI_UINT64_T, 1 - my_rank());
    append(p, recv);
    append_wait(p, send);
    append_wait(p, recv);
}

/* One alternative declares its accesses itself, the other through its group. */
static void describe_choice(program *p, statement *s) {
    leaf alternatives[] = {named(s, "plain"), named(s, "grouped")};
    rh_step_choice(p->step, named(s, "choice").name);
    rh_step_cpu(p->step, alternatives[0].name, compute, s);
    declare(p, alternatives[0]);
    rh_step_group(p->step, named(s, "alternative").name);
    rh_step_gpu(p->step, alternatives[1].name, compute_on_device, s);
    rh_step_end(p->step);
    declare(p, alternatives[1]);
    rh_step_end(p->step);
    alternatives[1].on_stream = true;
    p->order[p->length++] = alternatives[below(p, 2)];
}

static void describe_single(program *p, statement *s) {
    leaf l = named(s, "op");
    l.on_stream = s->form == ON_DEVICE;
    if (s->form == ON_HOST)
        rh_step_cpu(p->step, l.name, compute, s);
    else if (s->form == ON_DEVICE)
        rh_step_gpu(p->step, l.name, compute_on_device, s);
    else
        rh_step_collective(p->step, l.name,
                           &(rh_collective){RH_ALLREDUCE, &p->values[s->from], &p->values[s->to], 1,
                                            MPI_UINT64_T, .op = MPI_SUM});
    append(p, l);
    if (s->form == WAITED_SUM) append_wait(p, l);
}

static void generate(program *p) {
    bool in_group = false;
    start(p->expected);
    for (int number = 0; number < STATEMENTS; number++) {
        statement *s = &p->statements[number];
        *s = (statement){(form)below(p, FORMS), number, .values = p->values};
        s->from = below(p, VALUES);
        s->to = (s->from + 1 + below(p, VALUES - 1)) % VALUES;
        interpret(*s, p->expected);
        bool toggles = below(p, 3) == 0;
        if (toggles && in_group) rh_step_end(p->step);
        if (toggles && !in_group) rh_step_group(p->step, named(s, "group").name);
        in_group ^= toggles;
        if (s->form == EXCHANGE)
            describe_exchange(p, s);
        else
            (s->form == CHOICE ? describe_choice : describe_single)(p, s);
    }
    if (in_group) rh_step_end(p->step);
    commit(p->step);
}

/* Of two neighbours in a legal order. A wait stands for the data of what it is for. */
static bool must_precede(leaf a, leaf b) {
    if (a.statement == b.statement) return !a.waits && b.waits;
    return (a.writes >= 0 && (a.writes == b.reads || a.writes == b.writes)) ||
           (a.reads >= 0 && a.reads == b.writes);
}

static bool is_allowed(program *p) {
    char order[4096];
    size_t used = 0;
    for (int i = 0; i < p->length; i++)
        used += (size_t)snprintf(order + used, sizeof order - used,
                                 "%s{\"op\": \"%s\", \"stream\": %d}", i ? ", " : "",
                                 p->order[i].name, p->order[i].on_stream ? below(p, 3) : 0);
    return allows(p->step, order);
}

static void swap(leaf *pair) {
    leaf first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

TEST(a_random_program_allows_just_the_orders_that_give_its_sequential_result) {
    int allowed_count = 0;
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        program p = {.step = create_step("emulated", RH_STAGE_IF_NEEDED), .random = seed};
        generate(&p);
        for (int turn = 0; turn < SWAPS; turn++) {
            leaf *pair = &p.order[below(&p, p.length - 1)];
            bool independent = !must_precede(pair[0], pair[1]);
            swap(pair);
            assert_int_equal(is_allowed(&p), independent);
            if (!independent) swap(pair);
            allowed_count += independent;
            start(p.values);
            run(p.step);
            assert_memory_equal(p.values, p.expected, sizeof p.values);
        }
        rh_step_free(p.step);
    }
    assert_in_range(allowed_count, PROGRAMS * SWAPS / 4, PROGRAMS * SWAPS * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_follows_a_write),
        cmocka_unit_test(a_write_follows_a_read),
        cmocka_unit_test(a_write_follows_a_write),
        cmocka_unit_test(two_reads_stay_unordered),
        cmocka_unit_test(other_data_stay_unordered),
        cmocka_unit_test(messages_hold_their_data_until_a_wait_that_is_described_later),
        cmocka_unit_test(a_write_in_an_alternative_does_not_stand_for_earlier_uses),
        cmocka_unit_test(what_follows_a_wait_in_a_group_that_reads_its_data_comes_after_it),
        cmocka_unit_test(a_random_program_allows_just_the_orders_that_give_its_sequential_result),
    };
    return RUN_UNDER_MPI(tests);
}
