/* The parts of a page's data, each at a size that a page can hold. */
#ifndef RH_REPORT_VIEWS_H
#define RH_REPORT_VIEWS_H

#include "report/report.h"

/** Write "heat", the work by rank and time; "matrix", the traffic between blocks of
 *  ranks; and "calls", the call tree without its smallest branches. */
void rh_page_write_heat(const rh_analysis *analysis, rh_writer *writer);
void rh_page_write_matrix(const rh_analysis *analysis, rh_writer *writer);
void rh_page_write_calls(const rh_analysis *analysis, rh_writer *writer);

/** Writes "timeline". Where not all ranks fit, it has those that the analysis points to, the ranks
 *  that they exchange messages with, and a spread of the rest. */
void rh_page_write_timeline(const rh_analysis *analysis, rh_writer *writer);

/** Writes a lane's spans, with short ones merged until about `most_spans` are left. A stretch from
 * `exact_from_us` on keeps every span. */
void rh_page_write_lane(const rh_analysis *analysis, int lane, int most_spans, double exact_from_us,
                        rh_writer *writer);

/** The wait of a span for another rank, or NULL. */
const rh_wait *rh_page_find_wait(const rh_analysis *analysis, int span);

/** "thread", "stream" or "link". */
const char *rh_page_track_name(rh_track track);

/** Adds a number, rounded, to a string that web/timeline/digits.js reads. What is below zero, or no
 * number, counts as zero. */
void rh_add_digits(rh_text *digits, double value);

/** Writes the numbers as a string, and empties `digits`. */
void rh_write_digits(rh_writer *writer, const char *key, rh_text *digits);

/** Times are encoded in nanoseconds. Round both ends of a stretch, so that no error adds up. */
static inline double rh_whole_ns(double us) { return round(us * 1e3); }

#endif
