/* What the command does differently on each system. */
#ifndef CLI_PLATFORM_H
#define CLI_PLATFORM_H

#include "devpick.h"

#include <stdio.h>

/* As env(1) has them, so that they stand apart from a command's own. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Makes the standard streams carry UTF-8 and colours, and pass bytes unchanged. Keeps other files
 * from taking the place of a closed one. */
void prepare_streams(void);
bool leads_to_terminal(FILE *stream);
/* 0 if unknown. */
size_t terminal_columns(FILE *stream);
bool terminal_takes_utf8(void);

bool set_variable(const char *name, const char *value);

/* Without its folder. */
const char *command_name(const char *command);
bool command_is_missing(const char *command);
/* Runs it under the lease. Returns the status to exit with, unless this process has become it. */
int run_command(char **command, devpick_lease *lease);

#endif
