/* What the double of the Objective-C runtime offers to that of Metal. */
#ifndef DOUBLES_OBJC_DOUBLE_H
#define DOUBLES_OBJC_DOUBLE_H

#include <jansson.h>
#include <objc/objc.h>
#include <stdbool.h>
#include <stdint.h>

/* Takes over `methods`, which maps selectors to results, and returns one reference. A result is a
 * number, a BOOL, text for an NSString, an object of methods, or an array: the arguments for which
 * the answer is YES. An "items" array makes it an NSArray. */
id double_new(json_t *methods);
/* Aborts outside an autorelease pool, where what the frameworks autorelease would leak. */
void double_need_pool(void);
/* Counts a call that may give nil. True for the one whose number OBJC_DOUBLE_FAIL holds. */
bool double_fails(void);
/* Adds a line to the file that OBJC_DOUBLE_LOG names. */
void double_log(const char *event, long long number);

#endif
