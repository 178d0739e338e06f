/* The stated limits. Input past them is refused at once. */
#ifndef RH_MODEL_LIMITS_H
#define RH_MODEL_LIMITS_H

enum {
    RH_MAX_RANKS = 65536,
    RH_MAX_OPS = 10000,
    RH_MAX_NESTING = 32,
    RH_MAX_DEPENDENCES = 4000000,
    RH_MAX_MESSAGES = 4000000,            /* on a step's channels */
    RH_MAX_SIMULATED_MESSAGES = 20000000, /* with the collectives', in all steps of a simulation */
    RH_MAX_RANKS_TIMES_ON = 20000000,     /* the ranks, times the ops that have "on" */
    RH_MAX_NAME_BYTES = 200,
    RH_MAX_GRID_AXES = 8,
    RH_MAX_PIECES = 4096,
    RH_MAX_CHUNKS = 1024,
    RH_MAX_STREAMS = 32,
    RH_MAX_STEPS = 100000
};

#define RH_MAX_TIME_US 1e10
#define RH_MAX_BYTES 1e13

#endif
