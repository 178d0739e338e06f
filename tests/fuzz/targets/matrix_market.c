/* Matrix Market files, as the middle one of three ranks reads them. */
#include "examples/sparse/matrix.h"
#include "tests/fuzz/fuzz.h"

static void check_entries(const matrix *m) {
    for (const entry *e = m->entries; e && e < m->entries + m->entry_count; e++) {
        fuzz_require(e->row >= m->first_row && e->row - m->first_row < m->row_count &&
                         e->column >= 0 && e->column < m->columns,
                     "an entry lies in the rank's rows");
        fuzz_require(e == m->entries || e[-1].row < e->row || e[-1].column < e->column,
                     "entries are in order");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rh_error error = {0};
    matrix m = {0};
    if (fuzz_accepted(matrix_read(&m, fuzz_file(0, bytes, size), (part){1, 3}, &error), &error))
        check_entries(&m);
    matrix_free(&m);
    return 0;
}
