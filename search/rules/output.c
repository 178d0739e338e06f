/* Rules as sentences and as JSON, and their training set as CSV. */
#include "model/rewrites/rewrites.h"
#include "search/rules/rules.h"

#include <math.h>

enum { LONGEST_SENTENCE = 3 }; /* in conditions */

/* To three digits, or all those before the point. */
static void describe_range(double from_us, double to_us, rh_text *text) {
    int decimals = (int)fmax(0, fmin(4, 2 - floor(log10(fmax(from_us, 1e-4)))));
    double scale = pow(10, decimals);
    rh_text_format(text, "%.*f", decimals, from_us);
    if (rint(to_us * scale) > rint(from_us * scale)) rh_text_format(text, "-%.*f", decimals, to_us);
    rh_text_format(text, " us");
}

static void describe_class(const rh_classes *classes, int index, rh_text *text) {
    rh_text_format(text, "%s (", rh_class_name(classes, index));
    describe_range(classes->items[index].from_us, classes->items[index].to_us, text);
    rh_text_format(text, "): ");
}

static void describe_rule(const rh_rules *rules, const rh_rule *rule, const rh_graph *graph,
                          rh_text *text) {
    describe_class(&rules->classes, rule->class_index, text);
    for (int i = 0; i < rule->condition_count; i++) {
        rh_condition_describe(rule->conditions[i], graph, text);
        rh_text_format(text, i + 1 < rule->condition_count ? "; " : ".");
    }
}

static void describe_precision(const rh_rule *rule, rh_text *text) {
    rh_text_format(text, "Holds for %.0f%% of %d fresh schedule%s.",
                   floor(100 * rule->precision + 1e-9), rule->tried, rule->tried == 1 ? "" : "s");
}

static void describe_evidence(const rh_rule *rule, rh_text *text) {
    const double *costs = rule->costs;
    int known = 0;
    for (; known < rule->condition_count && !isnan(costs[known]); known++) {
        bool turns = !known || (costs[known] < 0) != (costs[known - 1] < 0);
        if (!known)
            rh_text_format(text, "Breaking %s", rule->condition_count > 1 ? "the first" : "it");
        else
            rh_text_format(text, ", the next");
        if (turns) rh_text_format(text, costs[known] < 0 ? " saves" : " costs");
        rh_text_format(text, " %.*f%%", fabs(costs[known]) < 0.02, 100 * fabs(costs[known]));
    }
    if (known) rh_text_format(text, ".   ");
    describe_precision(rule, text);
}

/* A long rule reads better as a list than as a sentence. */
static void print_rule(const rh_rules *rules, const rh_rule *rule, const rh_graph *graph,
                       rh_text *text) {
    if (rule->condition_count <= LONGEST_SENTENCE) {
        describe_rule(rules, rule, graph, text);
        rh_text_format(text, "\n  ");
        describe_evidence(rule, text);
    } else {
        describe_class(&rules->classes, rule->class_index, text);
        rh_text_format(text, "keep all of these, shown with what breaking each costs.\n  ");
        for (int i = 0; i < rule->condition_count; i++) {
            if (isnan(rule->costs[i]))
                rh_text_format(text, "%8s", "");
            else
                rh_text_format(text, "%5.1f%%  ", 100 * rule->costs[i]);
            rh_condition_describe(rule->conditions[i], graph, text);
            rh_text_format(text, "\n  ");
        }
        describe_precision(rule, text);
    }
    rh_text_format(text, "\n");
}

static void summarise(const rh_rules *rules, rh_text *text) {
    const rh_classes *classes = &rules->classes;
    if (rules->lacks_rewrites) rh_text_format(text, "These are the schedules without rewrites. ");
    if (rules->rewritten) {
        rh_text_format(text, "First rewrite the step: ");
        rh_rewrites_describe(rules->rewritten, text);
        rh_text_format(text, ". ");
    }
    if (classes->count == 1)
        rh_text_format(text, "Nothing matters: ");
    else if (!rules->count)
        rh_text_format(text, "No rule explains the differences: ");
    rh_text_format(text, "%d %s schedules take ", rules->observation_count,
                   rules->measured ? "measured" : "simulated");
    describe_range(classes->items[0].from_us, classes->items[classes->count - 1].to_us, text);
    if (classes->count > 1)
        rh_text_format(text, ", in %d classes.", classes->count);
    else if (rules->measured)
        rh_text_format(text, ", with no jump that stands out from a noise of %.0f%%.",
                       100 * rules->noise);
    else
        rh_text_format(text, ", with no jump that a real run could show.");
    if (rules->reduced_ranks)
        rh_text_format(text, " The times are those of a reduced problem of %d ranks.",
                       rules->reduced_ranks);
}

void rh_rules_describe(const rh_rules *rules, const rh_graph *graph, rh_text *text) {
    if (rules->rewritten) graph = rules->rewritten;
    summarise(rules, text);
    rh_text_format(text, "\n");
    if (!rules->count) return;
    const rh_rule *rule = rules->items;
    for (int index = 0; index < rules->classes.count; index++) {
        const rh_rule *first = rule;
        rh_text_format(text, "\n");
        for (; rule < rules->items + rules->count && rule->class_index == index; rule++)
            print_rule(rules, rule, graph, text);
        if (rule != first) continue;
        describe_class(&rules->classes, index, text);
        rh_text_format(text, "no short rule leads here.\n");
    }
    rh_text_format(
        text, "\nThe tree behind these rules tells the class of %.0f%% of %d fresh schedules.\n",
        floor(100 * rules->accuracy + 1e-9), rules->fresh_count);
}

/* Writes the sentence and empties it. */
static void write_sentence(rh_writer *writer, const char *key, rh_text *sentence) {
    rh_write_string(writer, key, rh_text_string(sentence));
    writer->text.failed |= sentence->failed;
    rh_text_free(sentence);
}

static void write_rule(const rh_rules *rules, const rh_rule *rule, const rh_graph *graph,
                       rh_writer *writer) {
    rh_text sentence = {0};
    rh_write_object(writer, NULL, RH_MULTILINE);
    describe_rule(rules, rule, graph, &sentence);
    write_sentence(writer, "text", &sentence);
    describe_evidence(rule, &sentence);
    write_sentence(writer, "evidence", &sentence);
    rh_write_number(writer, "class", rule->class_index);
    rh_write_measured(writer, "precision", rule->precision);
    rh_write_number(writer, "tried", rule->tried);
    rh_write_list(writer, "conditions", RH_MULTILINE);
    for (int i = 0; i < rule->condition_count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_condition_describe(rule->conditions[i], graph, &sentence);
        write_sentence(writer, "text", &sentence);
        rh_condition_write(rule->conditions[i], graph, writer);
        rh_write_measured(writer, "cost", rule->costs[i]);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_list(writer, "examples", RH_INLINE);
    for (int i = 0; i < rule->example_count; i++)
        rh_schedule_write(rule->examples[i], graph, writer, NULL);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

void rh_rules_write(const rh_rules *rules, const rh_graph *graph, rh_writer *writer,
                    const char *key) {
    rh_text sentence = {0};
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-rules/1");
    rh_write_string(writer, "times", rules->measured ? "measured" : "predicted");
    if (rules->rewritten) graph = rules->rewritten;
    rh_rewrites_write(graph, writer, "rewrites");
    if (rules->reduced_ranks) rh_write_number(writer, "reduced_ranks", rules->reduced_ranks);
    summarise(rules, &sentence);
    write_sentence(writer, "summary", &sentence);
    rh_write_list(writer, "classes", RH_MULTILINE);
    for (int i = 0; i < rules->classes.count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "name", rh_class_name(&rules->classes, i));
        rh_write_number(writer, "from_us", rules->classes.items[i].from_us);
        rh_write_number(writer, "to_us", rules->classes.items[i].to_us);
        rh_write_number(writer, "count", rules->classes.items[i].count);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_list(writer, "rules", RH_MULTILINE);
    for (int i = 0; i < rules->count; i++) write_rule(rules, &rules->items[i], graph, writer);
    rh_write_list_end(writer);
    rh_write_measured(writer, "accuracy", rules->accuracy);
    rh_write_number(writer, "fresh", rules->fresh_count);
    rh_write_list(writer, "times_us", RH_INLINE);
    for (int i = 0; i < rules->observation_count; i++)
        rh_write_number(writer, NULL, rules->observations[i].time_us);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

/* A heading starts with a verb, so no spreadsheet takes an op's name for a formula. */
static void add_heading(rh_condition condition, const rh_graph *graph, rh_text *text) {
    rh_text heading = {0};
    rh_condition_describe(condition, graph, &heading);
    rh_text_format(text, ",\"");
    for (const char *c = rh_text_string(&heading); *c; c++)
        rh_text_add(text, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    rh_text_format(text, "\"");
    text->failed |= heading.failed;
    rh_text_free(&heading);
}

void rh_rules_tabulate(const rh_rules *rules, const rh_graph *graph, rh_text *text) {
    const rh_condition_table *table = rules->table;
    if (rules->rewritten) graph = rules->rewritten;
    rh_text_format(text, "time_us,class");
    for (int row = 0; row < table->row_count; row += 2)
        add_heading(table->conditions[row], graph, text);
    for (const rh_observation *s = rules->observations;
         s < rules->observations + rules->observation_count; s++) {
        rh_text_format(text, "\n%.4f,%d", s->time_us, rh_class_of(&rules->classes, s->time_us));
        for (int row = 0; row < table->row_count; row += 2) {
            bool holds = rh_condition_holds(table->conditions[row], s->placements);
            bool applies = holds != rh_condition_holds(table->conditions[row + 1], s->placements);
            rh_text_add(text, holds ? ",1" : ",0", applies ? 2 : 1);
        }
    }
    rh_text_format(text, "\n");
}
