/* Checked reading of a document's keys into a struct, from a table. */
#ifndef DP_SNAPSHOT_FIELDS_H
#define DP_SNAPSHOT_FIELDS_H

#include "snapshot/json.h"

enum dp_field_type {
    DP_FIELD_TEXT,    /* const char * */
    DP_FIELD_WORD,    /* const char *, safe to print into a shell command */
    DP_FIELD_INTEGER, /* int64_t */
    DP_FIELD_REAL,    /* double */
    DP_FIELD_PERCENT, /* double */
    DP_FIELD_FLAG,    /* bool */
    DP_FIELD_OBJECT,  /* this and the next are checked, and not stored */
    DP_FIELD_ARRAY,
};

struct dp_field {
    const char *path;
    enum dp_field_type type;
    size_t offset;
};

/* A missing or null key reads as unknown. An error starts with the key's path. */
devpick_status dp_fields_read(const json_t *object, const struct dp_field *fields, size_t count,
                              void *target);

#endif
