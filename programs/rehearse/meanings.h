/* The help of the flags whose meaning or default depends on the command. */
#ifndef RH_PROGRAMS_REHEARSE_MEANINGS_H
#define RH_PROGRAMS_REHEARSE_MEANINGS_H

/** What the flag means in that command; `usual` if it has no meaning of its own there. */
const char *rh_flag_meaning(const char *command, const char *flag, const char *usual);

#endif
