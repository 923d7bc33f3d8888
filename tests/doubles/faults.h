/* What the two faulty loaders share. Each passes calls on to the library that REAL_LOADER names,
 * fails those that it is told to, and counts the objects that are alive. For one thread. */
#ifndef DOUBLES_FAULTS_H
#define DOUBLES_FAULTS_H

#include <dlfcn.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* So that measuring is quick. */
enum { LARGEST_BUFFER = 4 << 20 };

static json_t *plan, *tally;

/* Takes a plan, which fails the `nth` call of a `function` with a `code`, and if `lasting`, every
 * call after that. Returns the tally since the last plan, for free(): the `calls` of each function,
 * how many of them `failed`, and how many more objects are `alive`. */
char *faults_follow(const char *next)
{
    char *text = json_dumps(tally, 0);
    json_decref(plan);
    json_decref(tally);
    plan = json_loads(next, 0, NULL);
    tally = json_pack("{s{} si si}", "calls", "failed", 0, "alive", 0);
    return text;
}

static inline json_int_t add(json_t *counts, const char *key, int step)
{
    json_int_t sum = json_integer_value(json_object_get(counts, key)) + step;
    json_object_set_new(counts, key, json_integer(sum));
    return sum;
}

/* The code with which this call is to fail, or 0. */
static inline int fault(const char *function)
{
    const char *planned = json_string_value(json_object_get(plan, "function"));
    json_int_t nth = add(json_object_get(tally, "calls"), function, 1);
    bool due = planned && strcmp(planned, function) == 0 &&
               nth == json_integer_value(json_object_get(plan, "nth"));
    if (!due && !(add(tally, "failed", 0) && json_is_true(json_object_get(plan, "lasting"))))
        return 0;
    add(tally, "failed", 1);
    return (int)json_integer_value(json_object_get(plan, "code"));
}

static inline void *real_function(const char *name)
{
    static void *loader;
    if (!loader)
        loader = dlopen(getenv("REAL_LOADER"), RTLD_NOW | RTLD_LOCAL);
    return loader ? dlsym(loader, name) : NULL;
}

#define REAL(name) ((__typeof__(name) *)real_function(#name))

/* A function that returns a status, and makes no object. */
#define FALLIBLE(type, name, parameters, ...)                                                      \
    type name parameters                                                                           \
    {                                                                                              \
        type code = fault(#name);                                                                  \
        return code ? code : REAL(name)(__VA_ARGS__);                                              \
    }

#endif
