/* The variables that show a program the chosen devices and no others. */
#ifndef DP_DECIDE_MASK_H
#define DP_DECIDE_MASK_H

#include "decide/select.h"

/* Adds a NAME=VALUE line for each. No value needs quoting in a shell. */
void dp_mask_write(const struct dp_choice *choice, struct dp_text *text);

#endif
