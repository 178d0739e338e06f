/* rehearse: finds the command, runs it and prints its result. */
#include "programs/rehearse/commands/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const rh_command *const COMMANDS[] = {
    &rh_advise_command,     &rh_infer_command,  &rh_tune_command,  &rh_calibrate_command,
    &rh_measure_command,    &rh_search_command, &rh_merge_command, &rh_simulate_command,
    &rh_validate_command,   &rh_refit_command,  &rh_rules_command, &rh_trace_command,
    &rh_report_command,     &rh_show_command,   &rh_emit_command,  &rh_check_command,
    &rh_guidelines_command, &rh_doctor_command};
enum { COMMAND_COUNT = sizeof COMMANDS / sizeof(rh_command *) };

static void explain(rh_text *text) {
    rh_text_format(text, "Rehearse finds the fastest order of the kernels, copies and messages of "
                         "an MPI + CUDA step.\n\n"
                         "usage: rehearse COMMAND [ARGUMENT] [FLAG...]\n\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        rh_text_format(text, "  %-10s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    rh_text_format(
        text, "\nGRAPH is a graph file or a workload: an example's name, or a shared object.\n"
              "DIR is a results folder, as -o writes it.\n"
              "\"rehearse COMMAND --help\" lists the flags. To begin: rehearse tune spmv -o out\n");
}

/* Where it offers no word, bash completes the names of files. After "--" comes another program. */
static void complete(rh_text *text) {
    rh_text_format(text, "# Completion for rehearse, from \"rehearse --completion\".\n"
                         "_rehearse() {\n"
                         "  local words='' word=${COMP_WORDS[COMP_CWORD]}\n"
                         "  COMPREPLY=()\n"
                         "  [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
                         "  case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $word\" in\n");
    for (int i = 0; i < COMMAND_COUNT; i++) rh_flags_complete(COMMANDS[i], text);
    rh_text_format(text, "  esac\n  ((COMP_CWORD > 1)) || words='--help --version");
    for (int i = 0; i < COMMAND_COUNT; i++) rh_text_format(text, " %s", COMMANDS[i]->name);
    rh_text_format(text, "'\n  read -r -d '' -a COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                         "  return 0\n}\ncomplete -o default -F _rehearse rehearse\n");
}

static const rh_command *find_command(const char *name, rh_error *error) {
    const char *names[COMMAND_COUNT];
    for (int i = 0; i < COMMAND_COUNT; i++) names[i] = COMMANDS[i]->name;
    int row = rh_words_find(RH_WORDS(names), name);
    if (row >= 0) return COMMANDS[row];
    RH_REFUSE(error, "\"%s\" is no command", name);
    rh_words_suggest(RH_WORDS(names), name, error);
    return NULL;
}

static bool is_one_of(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static bool run(char **words, rh_writer *output, rh_error *error) {
    if (!words[0]) return RH_REFUSE(error, "a command is needed; see \"rehearse --help\"");
    bool wants_help = is_one_of(words[0], "--help", "-h") || strcmp(words[0], "help") == 0;
    if (wants_help && !words[1]) {
        explain(&output->text);
        return true;
    }
    if (is_one_of(words[0], "--version", "version")) {
        rh_text_format(&output->text, "rehearse %s\n", RH_VERSION);
        return true;
    }
    if (strcmp(words[0], "--completion") == 0) {
        complete(&output->text);
        return true;
    }
    words += wants_help;
    const rh_command *command = find_command(words[0], error);
    rh_request request = {.help = wants_help, .refits = -1};
    bool ok = command && rh_arguments_parse(command, words + 1, &request, error);
    if (ok && request.help) rh_flags_explain(command, &output->text);
    if (ok && !request.help) {
        request.observer = rh_terminal_observer();
        ok = command->run(&request, output, error);
        rh_terminal_clear();
    }
    rh_arena_free(&request.arena);
    return ok;
}

static bool print(const rh_text *text, rh_error *error) {
    if (!rh_text_ok(text, error)) return false;
    return (fputs(rh_text_string(text), stdout) >= 0 && fflush(stdout) == 0) ||
           RH_FAIL(error, "cannot print the result: %s", strerror(errno));
}

int main(int argc, char **argv) {
    rh_writer output = {0};
    rh_error error = {0};
    rh_terminal_prepare();
    bool ok = run(argv + (argc > 0), &output, &error);
    rh_error unprinted = {0};
    bool is_printed = print(&output.text, &unprinted);
    rh_text_free(&output.text);
    if (!ok) fprintf(stderr, "rehearse: %s\n", error.message);
    if (!is_printed) fprintf(stderr, "rehearse: %s\n", unprinted.message);
    return (int)(ok ? unprinted.status : error.status);
}
