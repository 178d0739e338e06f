/* Makes users' names safe for C source, and fills them into its text. */
#include "emit/c_emitter.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static char *identifier(rh_arena *arena, const char *start, const char *name) {
    char *text = rh_arena_format(arena, "%s%.60s", start, name);
    for (char *c = text; c && *c; c++)
        if (!is_letter(*c) && (*c < '0' || *c > '9')) *c = '_';
    return text;
}

/* Nothing may end the comment, begin another, form a trigraph, or turn the text's direction. */
char *rh_remark(rh_arena *arena, const char *name) {
    char *text = rh_arena_string(arena, name);
    for (char *c = text; c && *c; c++) {
        if (strncmp(c, "\xE2\x80", 2) == 0 || strncmp(c, "\xE2\x81", 2) == 0)
            memset(c, '.', strnlen(c, 3));
        if (*c == '*' || (*c == '?' && c[1] == '?') || (unsigned char)*c < ' ') *c = '.';
    }
    return text;
}

void rh_emitter_name(rh_emitter *e, rh_arena *arena) {
    const rh_graph *graph = e->graph;
    e->prefix = identifier(arena, is_letter(graph->name[0]) ? "" : "graph_", graph->name);
    if (e->whole) e->prefix = rh_arena_format(arena, "parts_of_%s", e->whole->prefix);
    e->title = rh_remark(arena, graph->name);
    e->identifiers = RH_NEW(arena, const char *, graph->op_count);
    e->remarks = RH_NEW(arena, const char *, graph->op_count);
    for (int op = 0; !arena->failed && op < graph->op_count; op++) {
        int owner = rh_graph_owner(graph, op);
        /* The prefix keeps clear of C's keywords and of every header's macros. */
        const char *field = identifier(arena, "op_", graph->ops[op].name);
        while (field && rh_words_find(RH_WORDS_N(e->identifiers, op), field) >= 0)
            field = rh_arena_format(arena, "%s_%d", field, op);
        e->identifiers[op] = owner == op ? field : e->identifiers[owner];
        e->remarks[op] = rh_remark(arena, graph->ops[owner].name);
    }
}

static void fill(const rh_emitter *e, int op, const char *pattern, rh_text *text) {
    for (const char *mark; (mark = strpbrk(pattern, "@$")); pattern = mark + 1)
        rh_text_format(text, "%.*s%s", (int)(mark - pattern), pattern,
                       *mark == '@' ? e->prefix : e->identifiers[op]);
    rh_text_format(text, "%s", pattern);
}

void rh_emit_filled(const rh_emitter *e, const char *pattern) {
    fill(e, RH_NONE, pattern, e->text);
    rh_text_add(e->text, "\n", 1);
}

/* The format is filled in first, since a remark among the arguments may hold an @ or a $. */
void rh_emit(const rh_emitter *e, int op, const char *format, ...) {
    RH_CLEANUP(rh_text_free) rh_text filled = {0};
    fill(e, op, format, &filled);
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, rh_text_string(&filled), arguments);
    va_end(arguments);
    e->text->failed |= filled.failed || length < 0;
    if (length < 0) return;
    rh_text_add(e->text, text, (size_t)length);
    free(text);
}

void rh_emit_set_variable(const rh_emitter *e) {
    if (e->sets.firsts.count > 1) RH_LINE(e, "const int set = @_rh_op_set(ops);\n    (void)set;");
}

static bool set_runs(const rh_emitter *e, int set, int op) {
    return set < e->sets.firsts.count &&
           rh_op_runs_on_rank(&e->graph->ops[op], e->sets.firsts.items[set]);
}

void rh_emit_only_where_run(const rh_emitter *e, int op, size_t start) {
    if (!e->graph->ops[op].on || e->text->failed || e->text->length == start) return;
    RH_CLEANUP(rh_text_free) rh_text lines = {0};
    rh_text_add(&lines, e->text->bytes + start, e->text->length - start);
    e->text->length = start;
    const char *before = "    if (";
    for (int first = 0; first < e->sets.firsts.count; first++) {
        if (!set_runs(e, first, op)) continue;
        int last = first;
        while (set_runs(e, last + 1, op)) last++;
        if (last == first) rh_text_format(e->text, "%sset == %d", before, first);
        if (last > first)
            rh_text_format(e->text, "%s(set >= %d && set <= %d)", before, first, last);
        before = " || ";
        first = last;
    }
    rh_text_format(e->text, ") {\n");
    for (const char *line = rh_text_string(&lines), *end; (end = strchr(line, '\n'));
         line = end + 1)
        rh_text_format(e->text, "    %.*s\n", (int)(end - line), line);
    rh_text_format(e->text, "    }\n");
    e->text->failed |= lines.failed;
}
