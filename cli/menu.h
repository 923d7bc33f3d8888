#ifndef CLI_MENU_H
#define CLI_MENU_H

#include "devpick.h"

/* Offers every way to reach the devices that matched, and sets `spec`, which the selection owns.
 * With one match or no terminal it asks nothing and leaves `spec` alone. Returns an exit status. */
int ask_which(devpick_selection *selection, const char **spec);

#endif
