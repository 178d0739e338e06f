/* The public functions that a workload's check calls. */
#include "runtime/check.h"

#include <math.h>
#include <string.h>

bool rh_check_value(rh_check *check, const char *what, size_t index, double value, double reference,
                    double tolerance) {
    uint64_t bits = 0;
    memcpy(&bits, &reference, sizeof bits);
    check->references = (check->references << 5 | check->references >> 59) * 31 + bits;
    if (value == reference || fabs(value - reference) <= tolerance) return true;
    if (check->fault.status == RH_OK)
        RH_FAIL(&check->fault, "%s[%zu] is %.17g, not %.17g", what, index, value, reference);
    return false;
}

void rh_check_figure(rh_check *check, const char *name, double value) {
    rh_figures_set(&check->figures, name, value);
}
