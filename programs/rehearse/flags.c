/* The table of flags, by which a command's words are parsed and checked, and its help is written.
 */
#include "intercept/files.h"
#include "programs/rehearse/commands/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    AS_SWITCH,
    AS_TEXT,
    AS_INT,
    AS_LONG,
    AS_SEED,
    AS_SECONDS,
    AS_SETTING,
    AS_AIM,
    AS_PATHS,
    AS_MEMORY,
    AS_DEVICE,
    AS_FORMAT,
    AS_LEVEL,
    AS_TIMER,
    AS_STRATEGY
} value_kind;

typedef struct {
    const char *name, *value, *help;
    unsigned family; /* 0 for every command */
    value_kind kind;
    size_t offset; /* in rh_request */
    long least, most;
} flag;

#define AT(member) .offset = offsetof(rh_request, member)

static const flag FLAGS[] = {
    {"-o", "PATH", "the folder to save the results in", RH_FLAGS_OUTPUT, AS_TEXT, AT(output)},
    {"--machine", "M", "a machine file, a SimGrid platform, or a name such as infiniband",
     RH_FLAGS_MACHINE | RH_FLAGS_ADVISE | RH_FLAGS_REFIT, AS_TEXT, AT(input.machine)},
    {"--measured", "FILE", "timed schedules, as validate.json has them (default: a folder's own)",
     RH_FLAGS_REFIT, AS_TEXT, AT(measured)},
    {"--import", "FILE...",
     "outputs of OSU, IMB, nccl-tests or NetPIPE, and a machine to add them to", RH_FLAGS_IMPORT,
     AS_PATHS, AT(import.files)},
    {"--intra-node", "FILE...", "outputs to import that were measured within one node",
     RH_FLAGS_IMPORT, AS_PATHS, AT(import.intra_node)},
    {"--memory", "NAME", "host or device: where the imported tables' buffers lay", RH_FLAGS_IMPORT,
     AS_MEMORY, AT(import.memory)},
    {"--eager-limit", "BYTES", "of the imported links (default: 16384)", RH_FLAGS_IMPORT, AS_INT,
     AT(import.eager_limit_bytes), 1, INT_MAX},
    {"--nodes", "N", "the machine's nodes, in place of what it says",
     RH_FLAGS_MACHINE | RH_FLAGS_ADVISE | RH_FLAGS_IMPORT | RH_FLAGS_REFIT, AS_INT, AT(input.nodes),
     1, RH_MAX_RANKS},
    {"--ranks-per-node", "N", "the machine's ranks a node, in place of what it says",
     RH_FLAGS_MACHINE | RH_FLAGS_ADVISE | RH_FLAGS_IMPORT | RH_FLAGS_REFIT, AS_INT,
     AT(input.ranks_per_node), 1, RH_MAX_RANKS},
    {"--schedule", "FILE...", "schedule files (default: the baseline)", RH_FLAGS_SCHEDULES,
     AS_PATHS, AT(schedules)},
    {"--set", "KEY=VALUE", "a parameter of the workload; can be repeated", RH_FLAGS_SETTINGS,
     AS_SETTING, AT(input.settings)},
    {"--ranks", "N",
     "ranks of a real run (default: 2, or what --launcher starts); scales a graph file",
     RH_FLAGS_LAUNCH, AS_INT, AT(input.ranks), 1, RH_MAX_RANKS},
    {"--ranks", "N", "scale the run to so many ranks (default: those that were traced)",
     RH_FLAGS_SCALE, AS_INT, AT(input.ranks), 1, RH_MAX_RANKS},
    {"--strong", "", "when --ranks scales it, keep the work in all, and not that of each rank",
     RH_FLAGS_SCALE | RH_FLAGS_MACHINE, AS_SWITCH, AT(input.is_strong)},
    {"--parts", "N", "measure the ranks in turn in one process, and time N (default: 512)",
     RH_FLAGS_SETTINGS, AS_INT, AT(input.parts), 1, RH_MAX_RANKS},
    {"--launcher", "WORDS", "the words before the program (default: \"mpirun -np RANKS\")",
     RH_FLAGS_LAUNCH, AS_TEXT, AT(launch.launcher)},
    {"--timeout", "S", "end a launch after so long, any queue included (default: never)",
     RH_FLAGS_LAUNCH, AS_INT, AT(launch.timeout_s), 1, INT_MAX},
    {"--device", "NAME", "cuda, emulated or none (default: cuda where there is a GPU)",
     RH_FLAGS_LAUNCH, AS_DEVICE, AT(input.device)},
    {"--steps", "N", "time N steps in a row, over N", RH_FLAGS_MACHINE | RH_FLAGS_FOR_SHARDS,
     AS_INT, AT(input.steps), 1, RH_MAX_STEPS},
    {"--streams", "N",
     "streams that a schedule may use (default in a search: as many as can be busy at once, up to "
     "8)",
     RH_FLAGS_SEARCH | RH_FLAGS_SCHEDULES, AS_INT, AT(input.streams), 1, RH_MAX_STREAMS},
    {"--seconds", "S", "the time for the whole search (default: 10)",
     RH_FLAGS_IMPORT | RH_FLAGS_SEARCH | RH_FLAGS_ROUNDS | RH_FLAGS_RULES | RH_FLAGS_REFIT,
     AS_SECONDS, AT(search.seconds)},
    {"--evaluations", "N", "stop searching after so many schedules",
     RH_FLAGS_SEARCH | RH_FLAGS_RULES, AS_LONG, AT(search.evaluations), 1, LONG_MAX / 2},
    {"--jobs", "N", "cores to work on (default: all)", RH_FLAGS_SEARCH | RH_FLAGS_RULES, AS_INT,
     AT(search.jobs), 1, RH_MAX_JOBS},
    {"--strategy", "NAME", "how to search (default: auto, by the size of the space)",
     RH_FLAGS_SEARCH, AS_STRATEGY, AT(search.strategy)},
    {"--aim", "NAME", "fastest, or range to cover all times (default: fastest)", RH_FLAGS_SEARCH,
     AS_AIM, AT(search.covers_range)},
    {"--resume", "", "go on with the search in the folder that -o names",
     RH_FLAGS_SHARDS | RH_FLAGS_FOR_SHARDS, AS_SWITCH, AT(search.resumes)},
    {"--shard", "I/N", "search one part of N, to be merged", RH_FLAGS_SHARDS, AS_TEXT, AT(shard)},
    {"--top", "N", "schedules to keep, and to validate (default: 8)",
     RH_FLAGS_CANDIDATES | RH_FLAGS_MERGE | RH_FLAGS_FOR_SHARDS, AS_INT, AT(search.top), 1,
     RH_MAX_TOP},
    {"--seed", "N", "seed of every random choice (default: 0)",
     RH_FLAGS_GUIDELINES | RH_FLAGS_RULES | RH_FLAGS_REFIT | RH_FLAGS_CANDIDATES |
         RH_FLAGS_FOR_SHARDS,
     AS_SEED, AT(search.seed)},
    {"--rounds", "N", "samples of each candidate a launch (default: until the interval is tight)",
     RH_FLAGS_ROUNDS, AS_INT, AT(timing.rounds), RH_LEAST_ROUNDS, RH_MAX_ROUNDS},
    {"--timer", "NAME", "how to time (default: multistep)", RH_FLAGS_ROUNDS, AS_TIMER, AT(timer)},
    {"--launches", "N", "repeat the timing in so many launches (default: 1)", RH_FLAGS_ROUNDS,
     AS_INT, AT(timing.launches), 1, RH_MAX_LAUNCHES},
    {"--only", "WORDS", "the calls and the kinds of guideline to test, with commas",
     RH_FLAGS_GUIDELINES, AS_TEXT, AT(only)},
    {"--only", "PART", "machine or graph: the figures that may move (default: both)",
     RH_FLAGS_REFIT, AS_TEXT, AT(only)},
    {"--bytes", "N", "the largest block to test (default: 524288)", RH_FLAGS_GUIDELINES, AS_INT,
     AT(bytes), 8, 32 << 20},
    {"--sample", "N", "time N schedules from the best to the worst, to test the model",
     RH_FLAGS_SAMPLE, AS_INT, AT(sample), 1, RH_MAX_CANDIDATES},
    {"--teach", "N", "time the N schedules from which a refit learns most; of --schedule, if given",
     RH_FLAGS_SAMPLE, AS_INT, AT(teach), 1, RH_MAX_CANDIDATES},
    {"--refits", "N",
     "after a large error, refit, search and validate up to N times more (default: 2)",
     RH_FLAGS_TUNE, AS_INT, AT(refits), 0, 10},
    {"--no-fold", "", "simulate every rank: no folding, and no reduced problem", RH_FLAGS_SEARCH,
     AS_SWITCH, AT(search.no_fold)},
    {"--no-rewrites", "", "keep the step's structure: no chunks, splits, buckets or rotation",
     RH_FLAGS_SEARCH, AS_SWITCH, AT(search.no_rewrites)},
    {"--sweep", "KEY=A,B,C",
     "search at each value of ranks, a parameter or a figure; \";\" joins keys", RH_FLAGS_SWEEP,
     AS_TEXT, AT(sweep)},
    {"--times", "KIND", "predicted or measured (default: measured after validate --sample)",
     RH_FLAGS_RULES, AS_TEXT, AT(times)},
    {"--csv", "FILE", "saves the sample as a table, a line a schedule", RH_FLAGS_RULES, AS_TEXT,
     AT(csv)},
    {"--trace", "FILE", "saves one step as a trace, for \"rehearse report\"", RH_FLAGS_TRACE,
     AS_TEXT, AT(trace)},
    {"--chrome", "FILE", "also saves the trace as Chrome's JSON, for Perfetto", RH_FLAGS_EXPORT,
     AS_TEXT, AT(chrome)},
    {"--level", "NAME", "how much to check: local, standard or strict (default: standard)",
     RH_FLAGS_CHECKER, AS_LEVEL, AT(level)},
    {"--warn", "", "let the program go on after a fault", RH_FLAGS_CHECKER, AS_SWITCH, AT(warns)},
    {"--timeout", "S", "a wait this long in a collective call is a fault (default: none is)",
     RH_FLAGS_CHECKER, AS_INT, AT(launch.timeout_s), 1, INT_MAX},
    {"--format", "NAME", "text, or dot for Graphviz (default: text)", RH_FLAGS_FORMAT, AS_FORMAT,
     AT(format)},
    {"--json", "", "print the result as JSON", 0, AS_SWITCH, AT(json)},
    {"--help", "", "print this help", 0, AS_SWITCH, AT(help)},
};

static bool takes(const rh_command *command, const flag *f) {
    return !f->family || command->flags & f->family;
}

static const flag *find_flag(const rh_command *command, const char *word, rh_error *error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    if (strcmp(name, "-h") == 0) strcpy(name, "--help");
    if (strcmp(name, "--output") == 0) strcpy(name, "-o");
    for (const flag *f = FLAGS; f < FLAGS + RH_COUNT(FLAGS); f++)
        if (strcmp(f->name, name) == 0 && takes(command, f)) return f;
    RH_REFUSE(error, "%s has no flag %s", command->name, name);
    bool is_launchers = strcmp(name, "-n") == 0 || strcmp(name, "-np") == 0;
    if (is_launchers && command->flags & RH_FLAGS_COMMAND)
        rh_error_append(error, "; put -- before the command: rehearse %s -- mpirun -np N ./app",
                        command->name);
    else if (is_launchers)
        rh_error_append(error, "; a real run takes --ranks N, or --launcher \"mpirun -np N\"");
    else if (rh_words_find(RH_WORDS(FLAGS), name) < 0 && strlen(name) > 2)
        rh_words_suggest(RH_WORDS(FLAGS), name, error);
    return NULL;
}

static const char *help_of(const rh_command *command, const flag *f) {
    for (int i = 0; i < RH_COUNT(command->own_help) && command->own_help[i].flag; i++)
        if (strcmp(command->own_help[i].flag, f->name) == 0) return command->own_help[i].help;
    return f->help;
}

void rh_flags_explain(const rh_command *command, rh_text *text) {
    rh_text_format(text, "usage: rehearse %s %s%s%s\n\n%s.\n\n", command->name,
                   command->subject ? command->subject : "", command->subject ? " " : "",
                   command->usage, command->summary);
    for (const flag *f = FLAGS; f < FLAGS + RH_COUNT(FLAGS); f++) {
        if (!takes(command, f)) continue;
        rh_text_format(text, "  %s %-*s %s\n", f->name, 19 - (int)strlen(f->name), f->value,
                       help_of(command, f));
        for (int i = 0; f->kind == AS_TIMER && rh_timer_at(i); i++)
            rh_text_format(text, "%25s%-11s %s\n", "", rh_timer_at(i)->name,
                           rh_timer_at(i)->summary);
        for (int i = 0; f->kind == AS_STRATEGY && rh_strategy_at(i); i++)
            rh_text_format(text, "%25s%-11s %s\n", "", rh_strategy_at(i)->name,
                           rh_strategy_at(i)->summary);
    }
}

static bool parse_whole(const flag *f, const char *text, void *target, rh_error *error) {
    char *end = NULL;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (end == text || *end || errno || number < f->least || number > f->most)
        return RH_REFUSE(error, "%s takes a whole number from %ld to %ld, not \"%s\"", f->name,
                         f->least, f->most, text);
    if (f->kind == AS_INT)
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

static bool parse_setting(const char *text, rh_origin *settings, rh_arena *arena, rh_error *error) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return RH_REFUSE(error, "--set takes KEY=VALUE, not \"%s\"", text);
    const char *key = rh_arena_format(arena, "%.*s", (int)(equals - text), text);
    return (key && rh_origin_set(settings, key, equals + 1, arena)) || rh_out_of_memory(error);
}

static bool parse_aim(const char *text, bool *covers_range, rh_error *error) {
    *covers_range = strcmp(text, "range") == 0;
    return *covers_range || strcmp(text, "fastest") == 0 ||
           RH_REFUSE(error, "--aim takes fastest or range, not \"%s\"", text);
}

enum { MOST_NAMES = 16 };

/* The values that a flag takes, if they are a list of names. They may lie in `names`. */
static rh_words names_of(const flag *f, const char *names[MOST_NAMES]) {
    static const char *const devices[] = {"auto", "none", "emulated", "cuda"};
    static const char *const formats[] = {"text", "dot"};
    static const char *const aims[] = {"fastest", "range"};
    static const char *const levels[] = {RH_LEVEL_NAMES};
    if (f->kind == AS_DEVICE) return RH_WORDS(devices);
    if (f->kind == AS_FORMAT) return RH_WORDS(formats);
    if (f->kind == AS_AIM) return RH_WORDS(aims);
    if (f->kind == AS_MEMORY) return rh_memory_names();
    if (f->kind == AS_LEVEL) return RH_WORDS(levels);
    int count = f->kind == AS_STRATEGY;
    names[0] = "auto";
    for (int i = 0; f->kind == AS_STRATEGY && rh_strategy_at(i); i++)
        names[count++] = rh_strategy_at(i)->name;
    for (int i = 0; f->kind == AS_TIMER && rh_timer_at(i); i++)
        names[count++] = rh_timer_at(i)->name;
    return RH_WORDS_N(names, count);
}

static bool parse_name(const flag *f, const char *text, const char **target, rh_error *error) {
    const char *names[MOST_NAMES];
    rh_words known = names_of(f, names);
    *target = text;
    if (rh_words_find(known, text) >= 0) return true;
    RH_REFUSE(error, "%s cannot be \"%s\"", f->name, text);
    return rh_words_suggest(known, text, error);
}

void rh_flags_complete(const rh_command *command, rh_text *text) {
    for (const flag *f = FLAGS; f < FLAGS + RH_COUNT(FLAGS); f++) {
        const char *names[MOST_NAMES];
        rh_words known = names_of(f, names);
        if (!takes(command, f) || !known.count) continue;
        rh_text_format(text, "    \"%s %s \"*) words='", command->name, f->name);
        for (int i = 0; i < known.count; i++)
            rh_text_format(text, " %s", ((const char *const *)known.rows)[i]);
        rh_text_format(text, "' ;;\n");
    }
    rh_text_format(text, "    \"%s \"*\" -\"*) words='", command->name);
    for (const flag *f = FLAGS; f < FLAGS + RH_COUNT(FLAGS); f++)
        if (takes(command, f)) rh_text_format(text, " %s", f->name);
    rh_text_format(text, "' ;;\n");
}

static bool add_word(const char *word, rh_word_list *list, rh_arena *arena, rh_error *error) {
    return (word && RH_APPEND(arena, list->items, list->count, word)) || rh_out_of_memory(error);
}

static bool set_flag(const flag *f, const char *text, rh_request *request, rh_error *error) {
    void *target = (char *)request + f->offset;
    switch (f->kind) {
    case AS_SWITCH:
        *(bool *)target = true;
        return !text || RH_REFUSE(error, "%s takes no value", f->name);
    case AS_TEXT:
        *(const char **)target = text;
        return *text || RH_REFUSE(error, "%s is empty", f->name);
    case AS_INT:
    case AS_LONG: return parse_whole(f, text, target, error);
    case AS_SEED: return parse_seed(text, target, error);
    case AS_SECONDS: return parse_seconds(text, target, error);
    case AS_SETTING: return parse_setting(text, target, &request->arena, error);
    case AS_AIM: return parse_aim(text, target, error);
    case AS_PATHS: return add_word(text, target, &request->arena, error);
    default: return parse_name(f, text, target, error);
    }
}

/* Moves `*words` on to the flag's value, if that is a word of its own. */
static bool parse_flag(const flag *f, char ***words, rh_request *request, rh_error *error) {
    const char *equals = strchr(**words, '=');
    const char *value = equals ? equals + 1 : NULL;
    if (f->kind != AS_SWITCH && !value && (!(value = *++*words) || strncmp(value, "--", 2) == 0))
        return RH_REFUSE(error, "%s needs a value: %s %s", f->name, f->name, f->value);
    RH_TRY(set_flag(f, value, request, error));
    if (!(f->family & (RH_FLAGS_SEARCH | RH_FLAGS_FOR_SHARDS))) return true;
    const char *whole = value ? rh_arena_format(&request->arena, "%s=%s", f->name, value) : f->name;
    return add_word(whole, &request->shard_flags, &request->arena, error);
}

/* Words that follow --schedule's first file are files too, once the subject is known. */
static bool parse_plain_word(const rh_command *command, const flag *latest, const char *word,
                             rh_request *request, rh_error *error) {
    bool is_subject = command->subject && !request->input.subject;
    if (is_subject) request->input.subject = word;
    if (command->flags & RH_FLAGS_PATHS)
        return add_word(word, &request->paths, &request->arena, error);
    if (is_subject) return true;
    if (latest && latest->kind == AS_PATHS) return set_flag(latest, word, request, error);
    if (command->flags & RH_FLAGS_SETTINGS && strchr(word, '='))
        return RH_REFUSE(error, "a parameter needs its flag: --set %s", word);
    return RH_REFUSE(error, "%s does not expect \"%s\"; see \"rehearse %s --help\"", command->name,
                     word, command->name);
}

bool rh_arguments_parse(const rh_command *command, char **words, rh_request *request,
                        rh_error *error) {
    const flag *latest = NULL;
    bool takes_paths = command->flags & RH_FLAGS_PATHS;
    for (bool has_flags = true; *words && !request->command; words++) {
        if (has_flags && strcmp(*words, "--") == 0) {
            has_flags = false;
        } else if (has_flags && **words == '-') {
            RH_TRY(latest = find_flag(command, *words, error));
            RH_TRY(parse_flag(latest, &words, request, error));
        } else if (command->flags & RH_FLAGS_COMMAND && (!has_flags || !takes_paths)) {
            request->command = words;
        } else {
            RH_TRY(parse_plain_word(command, latest, *words, request, error));
        }
    }
    request->launch.output = request->output;
    if (request->help) return true;
    rh_timing_options timing = request->timing;
    if (command->flags & RH_FLAGS_CANDIDATES && timing.rounds * timing.launches > RH_MAX_ROUNDS)
        return RH_REFUSE(error, "%d launches of %d rounds are more than the limit of %d rounds",
                         timing.launches, timing.rounds, RH_MAX_ROUNDS);
    if (command->flags & RH_FLAGS_COMMAND && !takes_paths && !request->command)
        return RH_REFUSE(error, "usage: rehearse %s %s", command->name, command->usage);
    return !command->subject || request->input.subject ||
           RH_REFUSE(error, "usage: rehearse %s %s %s", command->name, command->subject,
                     command->usage);
}
