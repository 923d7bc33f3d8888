/* Choosing several devices that are close to each other. */
#ifndef DP_DECIDE_GROUP_H
#define DP_DECIDE_GROUP_H

#include "decide/contest.h"

/* Takes the request's count of entrants, of which the contest must have as many, best first. */
devpick_status dp_group_choose(const struct dp_contest *contest, struct dp_entrant **chosen);

#endif
