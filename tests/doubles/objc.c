/* The Objective-C runtime, for one thread. It aborts where the real one would raise an exception,
 * leak or touch a freed object, and logs the references still held as each pool ends. */
#include "objc_double.h"

#include <objc/runtime.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OBJECTS = 4096, MAX_SELECTORS = 64 };

struct objc_selector {
    char name[64];
};

/* Never reused, so that a stale pointer is caught. */
static struct object {
    json_t *methods;
    struct object *owner; /* the array or the pool whose end releases it */
    int references;
} objects[MAX_OBJECTS], *pool;
static size_t object_count;
static struct objc_selector selectors[MAX_SELECTORS];

static void require(bool condition, const char *fault)
{
    if (condition)
        return;
    fprintf(stderr, "objc double: %s\n", fault);
    abort();
}

void double_need_pool(void)
{
    require(pool, "no autorelease pool is in place");
}

void double_log(const char *event, long long number)
{
    const char *path = getenv("OBJC_DOUBLE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    require(log, "cannot write OBJC_DOUBLE_LOG");
    fprintf(log, "%s %lld\n", event, number);
    fclose(log);
}

bool double_fails(void)
{
    static long calls;
    const char *nth = getenv("OBJC_DOUBLE_FAIL");
    if (!nth || ++calls != strtol(nth, NULL, 10))
        return false;
    double_log("failed", calls);
    return true;
}

static struct object *make(json_t *methods, struct object *owner)
{
    require(object_count < MAX_OBJECTS, "too many objects");
    objects[object_count] = (struct object){methods, owner, 1};
    return &objects[object_count++];
}

id double_new(json_t *methods)
{
    return (id)make(methods, NULL);
}

static void release(struct object *object)
{
    require(object->references > 0, "released too often");
    if (--object->references)
        return;
    json_decref(object->methods);
    for (struct object *item = objects; item < objects + object_count; item++)
        if (item->owner == object)
            release(item);
}

void *objc_autoreleasePoolPush(void)
{
    require(!pool, "the last pool was not popped");
    return pool = make(NULL, NULL);
}

void objc_autoreleasePoolPop(void *token)
{
    require(pool && token == pool, "not the current pool");
    release(pool);
    pool = NULL;
    int held = 0;
    for (size_t i = 0; i < object_count; i++)
        held += objects[i].references;
    double_log("held", held);
}

SEL sel_registerName(const char *name)
{
    size_t i = 0;
    while (*selectors[i].name && strcmp(selectors[i].name, name) != 0)
        require(++i < MAX_SELECTORS, "too many selectors");
    snprintf(selectors[i].name, sizeof selectors[i].name, "%s", name);
    return &selectors[i];
}

/* Only the lowest byte of a BOOL result is defined, so a wrong prototype reads every one as YES. */
static uintptr_t boolean(bool value)
{
    return ~(uintptr_t)0xff | (value ? YES : NO);
}

static bool contains(const json_t *numbers, uintptr_t number)
{
    for (size_t i = 0; i < json_array_size(numbers); i++)
        if (json_integer_value(json_array_get(numbers, i)) == (json_int_t)number)
            return true;
    return false;
}

static uintptr_t answer(const char *method, json_t *result, uintptr_t argument)
{
    require(result, "unrecognized selector");
    if (json_is_boolean(result))
        return boolean(json_is_true(result));
    if (json_is_array(result))
        return boolean(contains(result, argument));
    if (!json_is_integer(result) && double_fails())
        return 0;
    if (strcmp(method, "UTF8String") == 0)
        return (uintptr_t)json_string_value(result);
    if (json_is_string(result))
        return (uintptr_t)make(json_pack("{sO}", "UTF8String", result), pool);
    if (json_is_object(result)) /* the caller owns what a method named new… returns */
        return (uintptr_t)make(json_incref(result), strncmp(method, "new", 3) == 0 ? NULL : pool);
    return (uintptr_t)json_integer_value(result);
}

/* Every method that devpick sends takes at most one argument, in an integer register. */
uintptr_t objc_msgSend(id receiver, SEL selector, void *argument)
{
    struct object *object = (struct object *)receiver;
    if (!object)
        return 0;
    double_need_pool();
    require(selector >= selectors && selector < selectors + MAX_SELECTORS, "not a selector");
    require(object->references > 0, "message sent to a freed object");
    const char *method = selector->name;
    if (strcmp(method, "respondsToSelector:") == 0) {
        const char *asked = ((SEL)argument)->name;
        return boolean(strcmp(asked, "retain") == 0 || json_object_get(object->methods, asked));
    }
    if (strcmp(method, "retain") == 0) {
        double_log(method, json_integer_value(json_object_get(object->methods, "registryID")));
        object->references++;
        return (uintptr_t)object;
    }
    if (strcmp(method, "release") == 0) {
        release(object);
        return 0;
    }
    if (strcmp(method, "objectAtIndex:") == 0) {
        json_t *item = json_array_get(json_object_get(object->methods, "items"), (size_t)argument);
        require(item, "index beyond bounds");
        return (uintptr_t)make(json_incref(item), object);
    }
    return answer(method, json_object_get(object->methods, method), (uintptr_t)argument);
}
