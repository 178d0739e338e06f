/* A predicted time, and how far a measured one may lie from it. */
#ifndef RH_MODEL_PREDICTION_H
#define RH_MODEL_PREDICTION_H

#include "base/json/json.h"
#include "base/json/writer.h"

/** The interval is meant to hold nine measured times in ten. */
typedef struct {
    double us, low_us, high_us;
} rh_prediction;

/** Writes the keys KEY_us and KEY_interval_us into an open object. */
void rh_prediction_write(rh_prediction prediction, rh_writer *writer, const char *key);

/** Reads "predicted_us" and "predicted_interval_us". Without the second, the interval is empty. */
bool rh_prediction_from_json(const rh_json *json, const cJSON *object, rh_prediction *prediction);

/** The same parts above and below another time. */
static inline rh_prediction rh_prediction_scaled(rh_prediction prediction, double factor) {
    return (rh_prediction){prediction.us * factor, prediction.low_us * factor,
                           prediction.high_us * factor};
}

#endif
