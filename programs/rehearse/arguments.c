/* The table of flags, which both the parser and the help read. */
#include "programs/rehearse/arguments.h"

#include "intercept/check/settings.h"
#include "programs/rehearse/meanings.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SWITCH,
    TEXT,
    INT,
    LONG,
    SEED,
    SECONDS,
    SETTING,
    AIM,
    FILES,
    PATHS,
    MEMORY,
    DEVICE,
    FORMAT,
    LEVEL,
    TIMER,
    STRATEGY
} value_kind;

typedef struct {
    const char *name, *value, *help;
    unsigned family; /* 0 for every command */
    value_kind kind;
    size_t offset; /* in rh_arguments */
    long least, most;
} flag;

#define AT(member) offsetof(rh_arguments, request.member)

static const flag FLAGS[] = {
    {"-o", "PATH", "the folder to save the results in", RH_FLAGS_OUTPUT, TEXT, AT(output), 0, 0},
    {"--machine", "M", "a machine file, a SimGrid platform, or a name such as infiniband",
     RH_FLAGS_MACHINE, TEXT, AT(machine), 0, 0},
    {"--import", "FILE...", "outputs of OSU, IMB or NetPIPE, and a machine to add them to",
     RH_FLAGS_IMPORT, PATHS, AT(import.files), 0, 0},
    {"--intra-node", "FILE...", "outputs to import that were measured within one node",
     RH_FLAGS_IMPORT, PATHS, AT(import.intra_node), 0, 0},
    {"--memory", "NAME", "host or device: where the imported tables' buffers lay", RH_FLAGS_IMPORT,
     MEMORY, AT(import.memory), 0, 0},
    {"--eager-limit", "BYTES", "of the imported links (default: 16384)", RH_FLAGS_IMPORT, INT,
     AT(import.eager_limit_bytes), 1, INT_MAX},
    {"--nodes", "N", "the machine's nodes, in place of what it says",
     RH_FLAGS_MACHINE | RH_FLAGS_IMPORT, INT, AT(nodes), 1, RH_MAX_RANKS},
    {"--ranks-per-node", "N", "the machine's ranks a node, in place of what it says",
     RH_FLAGS_MACHINE | RH_FLAGS_IMPORT, INT, AT(ranks_per_node), 1, RH_MAX_RANKS},
    {"--schedule", "FILE...", "schedule files (default: the baseline)", RH_FLAGS_SCHEDULES, FILES,
     0, 0, 0},
    {"--set", "KEY=VALUE", "a parameter of the workload; can be repeated", RH_FLAGS_SETTINGS,
     SETTING, 0, 0, 0},
    {"--ranks", "N", "ranks of a real run (default: 2, or what --launcher starts)", RH_FLAGS_LAUNCH,
     INT, AT(ranks), 1, RH_MAX_RANKS},
    {"--parts", "N", "measure the ranks in turn in one process, and time N (default: 512)",
     RH_FLAGS_SETTINGS, INT, AT(parts), 1, RH_MAX_RANKS},
    {"--launcher", "WORDS", "the words before the program (default: \"mpirun -np RANKS\")",
     RH_FLAGS_LAUNCH, TEXT, AT(launcher), 0, 0},
    {"--device", "NAME", "cuda, emulated or none (default: cuda where there is a GPU)",
     RH_FLAGS_LAUNCH, DEVICE, AT(device), 0, 0},
    {"--steps", "N", "time N steps in a row, over N", RH_FLAGS_MACHINE, INT, AT(steps), 1,
     RH_MAX_STEPS},
    {"--streams", "N", "streams that a schedule may use (default in a search: 2)",
     RH_FLAGS_SEARCH | RH_FLAGS_SCHEDULES, INT, AT(streams), 1, RH_MAX_STREAMS},
    {"--seconds", "S", "stop searching after so long (default: 10)",
     RH_FLAGS_IMPORT | RH_FLAGS_SEARCH | RH_FLAGS_ROUNDS | RH_FLAGS_RULES, SECONDS,
     AT(search.seconds), 0, 0},
    {"--evaluations", "N", "stop searching after so many schedules",
     RH_FLAGS_SEARCH | RH_FLAGS_RULES, LONG, AT(search.evaluations), 1, LONG_MAX / 2},
    {"--jobs", "N", "simulators to run at once (default: one a core)",
     RH_FLAGS_SEARCH | RH_FLAGS_RULES, INT, AT(search.jobs), 1, RH_MAX_JOBS},
    {"--strategy", "NAME", "how to search (default: auto, by the size of the space)",
     RH_FLAGS_SEARCH, STRATEGY, AT(search.strategy), 0, 0},
    {"--aim", "NAME", "fastest, or range to cover all times (default: fastest)", RH_FLAGS_SEARCH,
     AIM, AT(search.covers_range), 0, 0},
    {"--resume", "", "go on with the search in the folder that -o names", RH_FLAGS_SHARDS, SWITCH,
     AT(search.resumes), 0, 0},
    {"--shard", "I/N", "search one part of N, to be merged", RH_FLAGS_SHARDS, TEXT, AT(shard), 0,
     0},
    {"--top", "N", "schedules to keep, and to validate (default: 8)",
     RH_FLAGS_CANDIDATES | RH_FLAGS_MERGE, INT, AT(search.top), 1, RH_MAX_TOP},
    {"--seed", "N", "seed of every random choice (default: 0)",
     RH_FLAGS_GUIDELINES | RH_FLAGS_RULES | RH_FLAGS_CANDIDATES, SEED, AT(search.seed), 0, 0},
    {"--rounds", "N", "samples of each candidate a launch (default: until the interval is tight)",
     RH_FLAGS_ROUNDS, INT, AT(rounds), RH_LEAST_ROUNDS, RH_MAX_ROUNDS},
    {"--timer", "NAME", "how to time (default: multistep)", RH_FLAGS_ROUNDS, TIMER, AT(timer), 0,
     0},
    {"--launches", "N", "repeat the timing in so many launches (default: 1)", RH_FLAGS_ROUNDS, INT,
     AT(launches), 1, RH_MAX_LAUNCHES},
    {"--only", "WORDS", "the calls and the kinds of guideline to test, with commas",
     RH_FLAGS_GUIDELINES, TEXT, AT(only), 0, 0},
    {"--bytes", "N", "the largest block to test (default: 524288)", RH_FLAGS_GUIDELINES, INT,
     AT(bytes), 8, 32 << 20},
    {"--sample", "N", "time N schedules from the best to the worst, to test the model",
     RH_FLAGS_SAMPLE, INT, AT(sample), 1, RH_MAX_CANDIDATES},
    {"--no-fold", "", "simulate every rank, even where a few could stand for all", RH_FLAGS_SEARCH,
     SWITCH, AT(no_fold), 0, 0},
    {"--sweep", "KEY=A,B,C", "search at each value of ranks, a parameter or a machine's figure",
     RH_FLAGS_SWEEP, TEXT, AT(sweep), 0, 0},
    {"--times", "KIND", "predicted or measured (default: measured after validate --sample)",
     RH_FLAGS_RULES, TEXT, AT(times), 0, 0},
    {"--csv", "FILE", "saves the sample as a table, a line a schedule", RH_FLAGS_RULES, TEXT,
     AT(csv), 0, 0},
    {"--trace", "FILE", "saves one step as a trace, for \"rehearse report\"", RH_FLAGS_TRACE, TEXT,
     AT(trace), 0, 0},
    {"--chrome", "FILE", "also saves the trace as Chrome's JSON, for Perfetto", RH_FLAGS_EXPORT,
     TEXT, AT(chrome), 0, 0},
    {"--level", "NAME", "how much to check: local, standard or strict (default: standard)",
     RH_FLAGS_CHECKER, LEVEL, AT(level), 0, 0},
    {"--warn", "", "let the program go on after a fault", RH_FLAGS_CHECKER, SWITCH, AT(warns), 0,
     0},
    {"--timeout", "S", "a wait this long in a collective call is a fault (default: none is)",
     RH_FLAGS_CHECKER, INT, AT(timeout_s), 1, INT_MAX},
    {"--format", "NAME", "text, or dot for Graphviz (default: text)", RH_FLAGS_FORMAT, FORMAT,
     AT(format), 0, 0},
    {"--json", "", "print the result as JSON", 0, SWITCH, AT(json), 0, 0},
    {"--help", "", "print this help", 0, SWITCH, offsetof(rh_arguments, help), 0, 0},
};

static bool takes(const rh_command *command, const flag *f) {
    return !f->family || command->flags & f->family;
}

static bool parse_whole(const flag *f, const char *text, void *target, rh_error *error) {
    char *end = NULL;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (end == text || *end || errno || number < f->least || number > f->most)
        return RH_REFUSE(error, "%s takes a whole number from %ld to %ld, not \"%s\"", f->name,
                         f->least, f->most, text);
    if (f->kind == INT)
        *(int *)target = (int)number;
    else
        *(long *)target = number;
    return true;
}

static bool parse_seed(const char *text, uint64_t *seed, rh_error *error) {
    errno = 0;
    *seed = strtoull(text, NULL, 10);
    return (*text && !text[strspn(text, "0123456789")] && !errno) ||
           RH_REFUSE(error, "--seed takes a whole number from 0 to 2^64 - 1, not \"%s\"", text);
}

static bool parse_seconds(const char *text, double *seconds, rh_error *error) {
    char *end = NULL;
    *seconds = strtod(text, &end);
    return (!*end && *seconds > 0 && *seconds <= 1e9) ||
           RH_REFUSE(error, "--seconds takes a number above 0, such as 2.5, not \"%s\"", text);
}

static bool parse_setting(const char *text, rh_arguments *arguments, rh_error *error) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return RH_REFUSE(error, "--set takes KEY=VALUE, not \"%s\"", text);
    const char *key = rh_arena_format(&arguments->arena, "%.*s", (int)(equals - text), text);
    return (key &&
            rh_origin_set(&arguments->request.settings, key, equals + 1, &arguments->arena)) ||
           rh_out_of_memory(error);
}

static bool add_path(const char *path, const char ***paths, int *count, rh_arena *arena,
                     rh_error *error) {
    if (!(*paths = rh_arena_grow(arena, *paths, *count, sizeof path)))
        return rh_out_of_memory(error);
    (*paths)[(*count)++] = path;
    return true;
}

static bool add_schedule(const char *path, rh_arguments *arguments, rh_error *error) {
    rh_request *request = &arguments->request;
    return add_path(path, &request->schedules, &request->schedule_count, &arguments->arena, error);
}

static bool add_flags_path(const flag *f, const char *path, rh_arguments *arguments,
                           rh_error *error) {
    rh_paths *paths = (void *)((char *)arguments + f->offset);
    return add_path(path, &paths->items, &paths->count, &arguments->arena, error);
}

static bool parse_word(const flag *f, const char *text, const char **target, rh_error *error) {
    static const char *const devices[] = {"auto", "none", "emulated", "cuda"};
    static const char *const formats[] = {"text", "dot"};
    static const char *const levels[] = {RH_LEVEL_NAMES};
    const char *strategies[16] = {"auto"};
    int count = 1;
    for (; rh_strategy_at(count - 1); count++) strategies[count] = rh_strategy_at(count - 1)->name;
    rh_words known = RH_WORDS_N(strategies, count);
    if (f->kind != STRATEGY) known = f->kind == DEVICE ? RH_WORDS(devices) : RH_WORDS(formats);
    if (f->kind == MEMORY) known = rh_memory_names();
    if (f->kind == LEVEL) known = RH_WORDS(levels);
    *target = text;
    if (rh_words_find(known, text) >= 0) return true;
    RH_REFUSE(error, "%s cannot be \"%s\"", f->name, text);
    return rh_words_suggest(known, text, error);
}

static bool parse_aim(const char *text, bool *covers_range, rh_error *error) {
    *covers_range = strcmp(text, "range") == 0;
    return *covers_range || strcmp(text, "fastest") == 0 ||
           RH_REFUSE(error, "--aim takes fastest or range, not \"%s\"", text);
}

static bool parse_timer(const char *text, const char **target, rh_error *error) {
    const char *names[16];
    int count = 0;
    for (; rh_timer_at(count); count++) names[count] = rh_timer_at(count)->name;
    *target = text;
    if (rh_timer_named(text)) return true;
    RH_REFUSE(error, "--timer cannot be \"%s\"", text);
    return rh_words_suggest(RH_WORDS_N(names, count), text, error);
}

static bool parse_value(const flag *f, const char *text, rh_arguments *arguments, rh_error *error) {
    void *target = (char *)arguments + f->offset;
    switch (f->kind) {
    case SWITCH:
        *(bool *)target = true;
        return !text || RH_REFUSE(error, "%s takes no value", f->name);
    case TEXT:
        *(const char **)target = text;
        return *text || RH_REFUSE(error, "%s is empty", f->name);
    case INT:
    case LONG: return parse_whole(f, text, target, error);
    case SEED: return parse_seed(text, target, error);
    case SECONDS: return parse_seconds(text, target, error);
    case SETTING: return parse_setting(text, arguments, error);
    case AIM: return parse_aim(text, target, error);
    case TIMER: return parse_timer(text, target, error);
    case FILES: return add_schedule(text, arguments, error);
    case PATHS: return add_flags_path(f, text, arguments, error);
    default: return parse_word(f, text, target, error);
    }
}

static const flag *find_flag(const rh_command *command, const char *word, rh_error *error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    if (strcmp(name, "-h") == 0) strcpy(name, "--help");
    if (strcmp(name, "--output") == 0) strcpy(name, "-o");
    int row = rh_words_find(RH_WORDS(FLAGS), name);
    if (row >= 0 && takes(command, &FLAGS[row])) return &FLAGS[row];
    RH_REFUSE(error, "%s has no flag %s", command->name, name);
    if (strcmp(name, "-n") == 0 || strcmp(name, "-np") == 0)
        rh_error_append(error, "; a real run takes --ranks N, or --launcher \"mpirun -np N\"");
    else if (row < 0 && strlen(name) > 2)
        rh_words_suggest(RH_WORDS(FLAGS), name, error);
    return NULL;
}

/* Words that follow --schedule's first file are files too, once the subject is known. */
static bool parse_plain_word(const rh_command *command, const flag *latest, const char *word,
                             rh_arguments *arguments, rh_error *error) {
    rh_request *request = &arguments->request;
    bool is_subject = command->subject && !request->subject;
    if (is_subject) request->subject = word;
    if (command->flags & RH_FLAGS_PATHS)
        return add_path(word, &request->paths, &request->path_count, &arguments->arena, error);
    if (is_subject) return true;
    if (latest && latest->kind == FILES) return add_schedule(word, arguments, error);
    if (latest && latest->kind == PATHS) return add_flags_path(latest, word, arguments, error);
    if (command->flags & RH_FLAGS_SETTINGS && strchr(word, '='))
        return RH_REFUSE(error, "a parameter needs its flag: --set %s", word);
    return RH_REFUSE(error, "%s does not expect \"%s\"; see \"rehearse %s --help\"", command->name,
                     word, command->name);
}

bool rh_arguments_parse(const rh_command *command, char **words, rh_arguments *arguments,
                        rh_error *error) {
    for (const flag *f = NULL; *words; words++) {
        if (command->flags & RH_FLAGS_COMMAND && (**words != '-' || strcmp(*words, "--") == 0)) {
            arguments->request.command = words + (**words == '-');
            break;
        }
        if (**words != '-') {
            if (!parse_plain_word(command, f, *words, arguments, error)) return false;
            continue;
        }
        if (!(f = find_flag(command, *words, error))) return false;
        const char *equals = strchr(*words, '=');
        const char *value = equals ? equals + 1 : NULL;
        if (f->kind != SWITCH && !value && (!(value = *++words) || strncmp(value, "--", 2) == 0))
            return RH_REFUSE(error, "%s needs a value: %s %s", f->name, f->name, f->value);
        if (!parse_value(f, value, arguments, error)) return false;
    }
    char **to_run = arguments->request.command;
    if (command->flags & RH_FLAGS_COMMAND && !arguments->help && !(to_run && *to_run))
        return RH_REFUSE(error, "usage: rehearse %s %s", command->name, command->usage);
    return arguments->help || !command->subject || arguments->request.subject ||
           RH_REFUSE(error, "usage: rehearse %s %s %s", command->name, command->subject,
                     command->usage);
}

void rh_arguments_explain(const rh_command *command, rh_text *text) {
    rh_text_format(text, "usage: rehearse %s %s%s%s\n\n%s.\n\n", command->name,
                   command->subject ? command->subject : "", command->subject ? " " : "",
                   command->usage, command->summary);
    for (const flag *f = FLAGS; f < FLAGS + RH_COUNT(FLAGS); f++) {
        if (!takes(command, f)) continue;
        rh_text_format(text, "  %s %-*s %s\n", f->name, 19 - (int)strlen(f->name), f->value,
                       rh_flag_meaning(command->name, f->name, f->help));
        for (int i = 0; f->kind == TIMER && rh_timer_at(i); i++)
            rh_text_format(text, "%25s%-11s %s\n", "", rh_timer_at(i)->name,
                           rh_timer_at(i)->summary);
        for (int i = 0; f->kind == STRATEGY && rh_strategy_at(i); i++)
            rh_text_format(text, "%25s%-11s %s\n", "", rh_strategy_at(i)->name,
                           rh_strategy_at(i)->summary);
    }
}
