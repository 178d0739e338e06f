/* Checks and stores the value of a flag. */
#include "intercept/check/settings.h"
#include "programs/rehearse/flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool parse_whole(const rh_flag *f, const char *text, void *target, rh_error *error) {
    char *end = NULL;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (end == text || *end || errno || number < f->least || number > f->most)
        return RH_REFUSE(error, "%s takes a whole number from %ld to %ld, not \"%s\"", f->name,
                         f->least, f->most, text);
    if (f->kind == RH_AS_INT)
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

bool rh_add_path(const char *path, const char ***paths, int *count, rh_arena *arena,
                 rh_error *error) {
    if (!(*paths = rh_arena_grow(arena, *paths, *count, sizeof path)))
        return rh_out_of_memory(error);
    (*paths)[(*count)++] = path;
    return true;
}

static bool add_schedule(const char *path, rh_arguments *arguments, rh_error *error) {
    rh_request *request = &arguments->request;
    return rh_add_path(path, &request->schedules, &request->schedule_count, &arguments->arena,
                       error);
}

static bool add_flags_path(const rh_flag *f, const char *path, rh_arguments *arguments,
                           rh_error *error) {
    rh_paths *paths = (void *)((char *)arguments + f->offset);
    return rh_add_path(path, &paths->items, &paths->count, &arguments->arena, error);
}

static bool parse_word(const rh_flag *f, const char *text, const char **target, rh_error *error) {
    static const char *const devices[] = {"auto", "none", "emulated", "cuda"};
    static const char *const formats[] = {"text", "dot"};
    static const char *const levels[] = {RH_LEVEL_NAMES};
    const char *strategies[16] = {"auto"};
    int count = 1;
    for (; rh_strategy_at(count - 1); count++) strategies[count] = rh_strategy_at(count - 1)->name;
    rh_words known = RH_WORDS_N(strategies, count);
    if (f->kind != RH_AS_STRATEGY)
        known = f->kind == RH_AS_DEVICE ? RH_WORDS(devices) : RH_WORDS(formats);
    if (f->kind == RH_AS_MEMORY) known = rh_memory_names();
    if (f->kind == RH_AS_LEVEL) known = RH_WORDS(levels);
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

bool rh_flag_set(const rh_flag *f, const char *text, rh_arguments *arguments, rh_error *error) {
    void *target = (char *)arguments + f->offset;
    switch (f->kind) {
    case RH_AS_SWITCH:
        *(bool *)target = true;
        return !text || RH_REFUSE(error, "%s takes no value", f->name);
    case RH_AS_TEXT:
        *(const char **)target = text;
        return *text || RH_REFUSE(error, "%s is empty", f->name);
    case RH_AS_INT:
    case RH_AS_LONG: return parse_whole(f, text, target, error);
    case RH_AS_SEED: return parse_seed(text, target, error);
    case RH_AS_SECONDS: return parse_seconds(text, target, error);
    case RH_AS_SETTING: return parse_setting(text, arguments, error);
    case RH_AS_AIM: return parse_aim(text, target, error);
    case RH_AS_TIMER: return parse_timer(text, target, error);
    case RH_AS_FILES: return add_schedule(text, arguments, error);
    case RH_AS_PATHS: return add_flags_path(f, text, arguments, error);
    default: return parse_word(f, text, target, error);
    }
}
