/* Tells a command's flags from its other words. */
#include "programs/rehearse/flags.h"

#include <string.h>

/* Words that follow --schedule's first file are files too, once the subject is known. */
static bool parse_plain_word(const rh_command *command, const rh_flag *latest, const char *word,
                             rh_arguments *arguments, rh_error *error) {
    rh_request *request = &arguments->request;
    bool is_subject = command->subject && !request->subject;
    if (is_subject) request->subject = word;
    if (command->flags & RH_FLAGS_PATHS)
        return rh_add_path(word, &request->paths, &request->path_count, &arguments->arena, error);
    if (is_subject) return true;
    if (latest && (latest->kind == RH_AS_FILES || latest->kind == RH_AS_PATHS))
        return rh_flag_set(latest, word, arguments, error);
    if (command->flags & RH_FLAGS_SETTINGS && strchr(word, '='))
        return RH_REFUSE(error, "a parameter needs its flag: --set %s", word);
    return RH_REFUSE(error, "%s does not expect \"%s\"; see \"rehearse %s --help\"", command->name,
                     word, command->name);
}

/* Moves `*words` on to the flag's value, if that is a word of its own. NULL on failure. */
static const rh_flag *parse_flag(const rh_command *command, char ***words, rh_arguments *arguments,
                                 rh_error *error) {
    const rh_flag *f = rh_flag_find(command, **words, error);
    if (!f) return NULL;
    const char *equals = strchr(**words, '=');
    const char *value = equals ? equals + 1 : NULL;
    if (f->kind != RH_AS_SWITCH && !value &&
        (!(value = *++*words) || strncmp(value, "--", 2) == 0)) {
        RH_REFUSE(error, "%s needs a value: %s %s", f->name, f->name, f->value);
        return NULL;
    }
    return rh_flag_set(f, value, arguments, error) ? f : NULL;
}

/* After "--" no word is a flag. */
static bool parse_words(const rh_command *command, char **words, rh_arguments *arguments,
                        rh_error *error) {
    const rh_flag *latest = NULL;
    for (bool has_flags = true; *words; words++) {
        if (has_flags && strcmp(*words, "--") == 0) {
            has_flags = false;
        } else if (has_flags && **words == '-') {
            if (!(latest = parse_flag(command, &words, arguments, error))) return false;
        } else if (command->flags & RH_FLAGS_COMMAND) {
            arguments->request.command = words;
            break;
        } else if (!parse_plain_word(command, latest, *words, arguments, error)) {
            return false;
        }
    }
    return true;
}

bool rh_arguments_parse(const rh_command *command, char **words, rh_arguments *arguments,
                        rh_error *error) {
    if (!parse_words(command, words, arguments, error)) return false;
    if (command->flags & RH_FLAGS_COMMAND && !arguments->help && !arguments->request.command)
        return RH_REFUSE(error, "usage: rehearse %s %s", command->name, command->usage);
    return arguments->help || !command->subject || arguments->request.subject ||
           RH_REFUSE(error, "usage: rehearse %s %s %s", command->name, command->subject,
                     command->usage);
}
