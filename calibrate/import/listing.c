/* Finds the tables in a file, among whatever else a job has printed. */
#include "calibrate/import/import.h"

#include "base/os/file.h"
#include "calibrate/import/importer.h"
#include "model/limits.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const rh_importer *const importers[] = {&rh_osu_importer, &rh_imb_importer,
                                               &rh_nccl_tests_importer, &rh_netpipe_importer};
enum { IMPORTER_COUNT = sizeof importers / sizeof(rh_importer *) };

/* What has been seen of the latest table. */
typedef struct {
    rh_line latest_row;
    bool after_row;  /* whether that was the previous line */
    bool is_ragged;  /* its rows differ in their decimals, so it is not as it was printed */
    int stray_count; /* of the lines in a row that look like rows, and are not the table's */
} progress;

typedef struct {
    rh_listings *tables;
    const char *path;
    int line_number;
    rh_circumstances next_run;   /* as the latest command line has it */
    const rh_importer *importer; /* of the latest table, or NULL before the first */
    rh_nccl_preamble preamble;
    progress seen;
    rh_error *error;
} scanner;

static rh_listing *latest_table(const scanner *s) {
    return &s->tables->items[s->tables->count - 1];
}

/* After other lines, a table goes on only with a larger size. */
static bool belongs(const scanner *s, const rh_line *line) {
    const rh_listing *table = latest_table(s);
    if (table->kind == RH_TIMES_OTHER || !line->column_count ||
        line->numbers[0] != floor(line->numbers[0]))
        return false;
    return s->seen.after_row || !table->row_count ||
           (line->numbers[0] > s->seen.latest_row.numbers[0] &&
            line->column_count <= s->seen.latest_row.column_count);
}

static void finish_table(const scanner *s) {
    if (s->importer && s->importer->finish) s->importer->finish(latest_table(s));
}

/* IMB prints one table after another for a single command. */
static bool add_table(scanner *s, const rh_listing *table, const rh_importer *importer) {
    rh_listings *tables = s->tables;
    finish_table(s);
    if (tables->count == RH_MAX_TABLES)
        return RH_REFUSE(s->error, "there are more tables than the limit of %d", RH_MAX_TABLES);
    if (!RH_APPEND(&tables->arena, tables->items, tables->count, *table))
        return rh_out_of_memory(s->error);
    s->importer = importer;
    if (importer == &rh_nccl_tests_importer)
        rh_nccl_tests_apply_preamble(&s->preamble, latest_table(s));
    if (importer != &rh_imb_importer) s->next_run = (rh_circumstances){0};
    s->preamble = (rh_nccl_preamble){0};
    s->seen = (progress){0};
    return true;
}

/* A table without a title begins only where the rows of another have ended. */
static bool look_for_table(scanner *s, const rh_line *line) {
    bool is_between =
        !s->importer || (!s->importer->read_row && latest_table(s)->row_count && !belongs(s, line));
    for (int i = 0; i < IMPORTER_COUNT; i++) {
        rh_listing table = {.path = s->path, .line = s->line_number, .run = s->next_run};
        if (!table.run.ranks) table.run.ranks = s->tables->ranks;
        if ((is_between || importers[i]->has_titles) && importers[i]->begins(line, &table))
            return add_table(s, &table, importers[i]);
    }
    return true;
}

/* The larger sizes of a table that has lost its title must not go to the one before it. */
static bool pass_over(scanner *s, const rh_line *line) {
    bool is_stray = latest_table(s)->row_count && line->column_count > 1 && !line->is_garbled;
    s->seen.after_row = false;
    s->seen.stray_count = is_stray ? s->seen.stray_count + 1 : 0;
    if (s->seen.stray_count < 2) return true;
    rh_listing nameless = {s->path, s->line_number - 1, "a table without a title",
                           .kind = RH_TIMES_OTHER};
    return add_table(s, &nameless, s->importer);
}

static bool is_cut_short(const scanner *s, const rh_line *line) {
    const rh_line *latest = &s->seen.latest_row;
    return latest_table(s)->row_count &&
           (line->number_count < latest->number_count ||
            (!s->seen.is_ragged && line->last_decimals < latest->last_decimals));
}

/* Whether the line would be a row but for the way its numbers are written, so that to pass over it
 * would lose that row. "4 096" makes a column more. */
static bool is_miswritten(const scanner *s, const rh_line *line) {
    const rh_line *latest = &s->seen.latest_row;
    if (latest_table(s)->kind == RH_TIMES_OTHER) return false;
    if (isnan(line->odd_size))
        return s->seen.after_row && line->column_count > latest->column_count;
    return s->seen.after_row || !latest_table(s)->row_count || line->odd_size > latest->numbers[0];
}

/* Rows that all begin like "16 384" do not show each other up. No benchmark prints a spare column
 * with just one blank before three digits. */
static bool has_thousands(const scanner *s, const rh_line *line) {
    int least = s->importer->least_columns;
    return line->column_count > least && (line->grouped & ((1U << least) - 1));
}

static bool refuse_row(const scanner *s, const rh_line *line) {
    return RH_REFUSE(s->error,
                     "is no sound row of %s: \"%.200s\"; a row has the size in bytes and the "
                     "table's other columns, as plain numbers with blanks between them, a decimal "
                     "point, no units and no thousands separators",
                     s->importer ? latest_table(s)->title : "a table", line->text);
}

static bool add_row(scanner *s, const rh_line *line, rh_size_sample row) {
    rh_listing *table = latest_table(s);
    if (table->row_count == RH_MAX_TABLE_ROWS)
        return RH_REFUSE(s->error, "%s has more rows than the limit of %d", table->title,
                         RH_MAX_TABLE_ROWS);
    s->seen.is_ragged |=
        table->row_count && line->last_decimals != s->seen.latest_row.last_decimals;
    return RH_APPEND(&s->tables->arena, table->rows, table->row_count, row) ||
           rh_out_of_memory(s->error);
}

static bool read_row(scanner *s, const rh_line *line, bool is_last) {
    rh_listing *table = latest_table(s);
    if (is_miswritten(s, line)) return refuse_row(s, line);
    if (!belongs(s, line)) return pass_over(s, line);
    if (line->has_unit || has_thousands(s, line)) return refuse_row(s, line);
    double bytes = line->numbers[table->ends_in_sent_bytes ? line->number_count - 1 : 0];
    rh_size_sample row = {bytes, s->importer->time_us(line, table->kind, bytes)};
    if ((table->is_cut_off = is_last && !line->is_garbled && is_cut_short(s, line))) return true;
    bool lacks_sent_bytes = table->ends_in_sent_bytes && !isnan(row.time_us) &&
                            (line->number_count < 3 || bytes != floor(bytes));
    if (line->is_garbled || lacks_sent_bytes || row.bytes > RH_MAX_BYTES ||
        row.time_us > RH_MAX_TIME_US)
        return refuse_row(s, line);
    /* A first row has none before it to show up a column too many. */
    if (s->seen.after_row && table->row_count == 1 && !isnan(row.time_us) &&
        line->column_count < s->seen.latest_row.column_count)
        return RH_REFUSE(
            s->error,
            "has fewer columns than the row before it; write numbers without thousands separators");
    s->seen.stray_count = 0;
    if (!(s->seen.after_row = !isnan(row.time_us))) return true;
    /* A benchmark prints 0.00 for what is too small for it. */
    if (row.time_us > 0 && !add_row(s, line, row)) return false;
    s->seen.latest_row = *line;
    return true;
}

static bool read_own_row(scanner *s, const rh_line *line, bool is_last) {
    rh_size_sample row = {0};
    rh_row_reading reading = s->importer->read_row(line, latest_table(s), &row);
    if (reading == RH_NO_ROW && isnan(line->odd_size)) return true;
    if ((latest_table(s)->is_cut_off = is_last && reading == RH_SHORT_ROW)) return true;
    if (reading != RH_SOUND_ROW || row.bytes > RH_MAX_BYTES || row.time_us > RH_MAX_TIME_US)
        return refuse_row(s, line);
    return row.time_us == 0 || add_row(s, line, row);
}

static bool read_line(scanner *s, const char *text, bool is_last) {
    rh_line line = rh_line_parse(text);
    if (strchr(text, '\033'))
        return RH_REFUSE(s->error, "holds a terminal's escape code, as for a colour; remove those");
    /* Rows with decimal commas would not even begin a table that has no title. */
    if (line.column_count && line.comma_count > 1) return refuse_row(s, &line);
    rh_job_log_read_command(&s->next_run, line.text);
    rh_nccl_tests_read_preamble(&s->preamble, &line);
    if (!look_for_table(s, &line)) return false;
    if (!s->importer) return true;
    rh_job_log_read_buffers(&latest_table(s)->run, line.text);
    if (s->importer->read_heading && !latest_table(s)->row_count)
        s->importer->read_heading(&line, latest_table(s));
    return (s->importer->read_row ? read_own_row : read_row)(s, &line, is_last);
}

/* A carriage return alone ends a line too, as it does one that shows a job's progress. */
static bool scan(scanner *s, char *text) {
    char *end = strchr(text, '\0');
    while (end > text && isspace((unsigned char)end[-1])) *--end = '\0';
    for (char *tab = text; (tab = strchr(tab, '\t'));) *tab = ' ';
    for (char *next = NULL; text < end; text = next) {
        char *line_end = text + strcspn(text, "\r\n");
        next = line_end + strspn(line_end, "\r");
        next += *next == '\n';
        *line_end = '\0';
        s->line_number++;
        /* Files that were joined may each have brought a byte-order mark. */
        if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;
        if (!read_line(s, text, next == end))
            return rh_error_locate(s->error, "%s: line %d", s->path, s->line_number);
    }
    return true;
}

static bool refuse_unknown(const char *path, rh_error *error) {
    RH_REFUSE(error,
              "%s: has no table that can be imported; those are the outputs, titles included, of ",
              path);
    for (int i = 0; i < IMPORTER_COUNT; i++)
        rh_error_append(error, "%s%s", i ? ", " : "", importers[i]->name);
    return false;
}

bool rh_listings_read(rh_listings *tables, const char *path, rh_error *error) {
    scanner s = {.tables = tables, .path = path, .error = error};
    RH_CLEANUP(rh_text_free) rh_text text = {0};
    RH_TRY(rh_file_read(path, &text, error));
    if (text.length) RH_TRY(scan(&s, text.bytes));
    finish_table(&s);
    return s.importer || refuse_unknown(path, error);
}
