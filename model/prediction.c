/* Writes and reads a prediction. */
#include "model/prediction.h"

#include <math.h>
#include <stdio.h>

void rh_prediction_write(rh_prediction prediction, rh_writer *writer, const char *key) {
    char name[64];
    snprintf(name, sizeof name, "%s_us", key);
    rh_write_number(writer, name, prediction.us);
    if (prediction.high_us < prediction.us) return; /* a result of an earlier release has none */
    snprintf(name, sizeof name, "%s_interval_us", key);
    rh_write_list(writer, name, RH_INLINE);
    rh_write_measured(writer, NULL, prediction.low_us);
    rh_write_measured(writer, NULL, prediction.high_us);
    rh_write_list_end(writer);
}

bool rh_prediction_from_json(const rh_json *json, const cJSON *object, rh_prediction *prediction) {
    static const rh_range times = {0, INFINITY, false};
    const cJSON *interval = rh_json_at(object, "predicted_interval_us");
    int count = 2;
    *prediction = (rh_prediction){0};
    RH_TRY(rh_json_require(json, object, "predicted_us"));
    RH_TRY(rh_json_number(json, rh_json_at(object, "predicted_us"), times, &prediction->us));
    if (!interval) return true;
    RH_TRY(rh_json_list(json, interval, &count));
    if (count != 2) return RH_JSON_REFUSE(json, interval, "must be a low and a high time");
    RH_TRY(rh_json_number(json, interval->child, times, &prediction->low_us));
    return rh_json_number(json, interval->child->next, times, &prediction->high_us);
}
