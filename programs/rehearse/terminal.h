/* Standard error and signals: progress out, interruptions in. */
#ifndef RH_PROGRAMS_REHEARSE_TERMINAL_H
#define RH_PROGRAMS_REHEARSE_TERMINAL_H

#include "base/observer.h"

/** Makes a closed pipe, a closed stream and a limit on the size of files into failed writes. */
void rh_terminal_prepare(void);

/** An observer that prints notes, and that Ctrl-C and SIGTERM stop. */
rh_observer rh_terminal_observer(void);

/** Takes the progress line off the terminal. */
void rh_terminal_clear(void);

#endif
