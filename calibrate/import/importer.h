/* What knows the output of one suite of benchmarks. A new one is a file, and a row in listing.c. */
#ifndef RH_CALIBRATE_IMPORT_IMPORTER_H
#define RH_CALIBRATE_IMPORT_IMPORTER_H

#include "calibrate/import/import.h"

enum { RH_MAX_COLUMNS = 16 };

/** One line of an output, and the numbers in it. */
typedef struct {
    const char *text; /* without the time and the label that a launcher put before it */
    double numbers[RH_MAX_COLUMNS];
    int number_count;  /* of its words that are numbers */
    int column_count;  /* of those that come before any other word */
    int last_decimals; /* of the last of those */
    int comma_count;   /* of its words that are like "2,5" */
    bool is_garbled;   /* a number is followed by a word that fails to be one */
    double odd_size;   /* of a row that begins like "4,096", "4K" or "| 64"; otherwise NaN */
    bool has_unit;     /* a word other than OSU's verdict follows the columns, as in "4.25 ms" */
    unsigned grouped;  /* bit i: column i may be the thousands of the next, as in "16 384" */
} rh_line;

/** The line points into `text`. */
rh_line rh_line_parse(const char *text);

/** What follows the "#" and the blanks, if any, that begin a line. */
const char *rh_line_title(const rh_line *line);

/** If the line is a launcher's command, replaces `run` with what it says. */
void rh_job_log_read_command(rh_circumstances *run, const char *line);

/** Takes note of a line in which OSU says where its buffers lie. */
void rh_job_log_read_buffers(rh_circumstances *run, const char *line);

/** What the lines before a table of nccl-tests say of it. Starts as {0}. */
typedef struct {
    const char *program;
    int ranks, ranks_per_node;
    char first_host[64];
} rh_nccl_preamble;

void rh_nccl_tests_read_preamble(rh_nccl_preamble *preamble, const rh_line *line);
void rh_nccl_tests_apply_preamble(const rh_nccl_preamble *preamble, rh_listing *table);

typedef enum { RH_NO_ROW, RH_SOUND_ROW, RH_SHORT_ROW, RH_GARBLED_ROW } rh_row_reading;

typedef struct {
    const char *name;
    bool has_titles; /* if not, a table begins with its first row */

    /** Whether a table begins at this line. If so, sets its title, its kind and its call. */
    bool (*begins)(const rh_line *line, rh_listing *table);

    /** The time that a row gives for a message of `bytes`. NaN if the line is no row. */
    double (*time_us)(const rh_line *line, rh_listing_kind kind, double bytes);

    /** Takes note of a line between the title and the first row. May be NULL. */
    void (*read_heading)(const rh_line *line, rh_listing *table);

    /** The fewest columns that a row has. 0 where time_us() knows a row by its exact number. */
    int least_columns;

    /** In place of time_us(), for rows that have words among their numbers. */
    rh_row_reading (*read_row)(const rh_line *line, rh_listing *table, rh_size_sample *row);

    /** Called when the table has all its rows. May be NULL. */
    void (*finish)(rh_listing *table);
} rh_importer;

extern const rh_importer rh_osu_importer, rh_imb_importer, rh_netpipe_importer,
    rh_nccl_tests_importer;

#endif
