/* A verb and its options are described once; parsing, help, the man page and the completions come
 * from that. In help and summaries, `backticks` mark the words that a shell should offer. */
#ifndef CLI_VERB_H
#define CLI_VERB_H

#include "devpick.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NO_MATCH = 3 };
enum { MAX_OPTIONS = 64 };

struct flag {
    const char *name;  /* NULL ends a list */
    const char *value; /* what to call it in help; NULL if it takes none */
    const char *help;
    const char *alias; /* written with one dash; may be NULL */
};

/* Such a value is written "[=NAME]". */
static inline bool has_optional_value(const struct flag *flag)
{
    return flag->value && *flag->value == '[';
}

static inline bool needs_value(const struct flag *flag)
{
    return flag->value && !has_optional_value(flag);
}

struct arguments;

struct verb {
    const char *name;     /* a sub-verb's includes its verb's: "catalog add" */
    const char *operands; /* for help */
    const char *summary;
    size_t most_operands;
    bool takes_command;              /* after "--" */
    int usage_status;                /* if not 0, for a malformed argument or lost output */
    const struct flag *const *flags; /* lists of them; NULL ends it */
    int (*run)(const struct arguments *arguments);
    const struct verb *const *subverbs; /* instead of `run`; NULL ends it */
};

struct arguments {
    char **operands;
    size_t operand_count;
    char **command; /* NULL-terminated; NULL if there is none */
    size_t flag_count;
    const struct flag *flags[MAX_OPTIONS];
    const char *values[MAX_OPTIONS];
};

/* The first is what runs when no verb is named. NULL ends the list. */
extern const struct verb *const verbs[];
extern const struct verb verb_help;
extern const struct flag help_flag;

/* The word that a user types for it: "add" for "catalog add". */
const char *verb_word(const struct verb *verb);
/* Those that may follow it; NULL past the end. */
const struct verb *subverb_at(const struct verb *verb, size_t index);
/* Its options in order, ending with --help; NULL past the end. */
const struct flag *flag_at(const struct verb *verb, size_t index);
/* Whether the word after this one, which may be abbreviated, is its value. */
bool takes_next_word(const struct verb *verb, const char *option);
/* Prints the cause and returns NULL if there is none. */
const struct verb *find_verb(const struct verb *parent, const char *word);

/* Prints the cause and returns false if they are malformed. argv[0] is not looked at. */
bool parse_arguments(const struct verb *verb, int argc, char **argv, struct arguments *arguments);
/* The last value given to an option, "" if it takes none, or NULL if it was not given. */
const char *given(const struct arguments *arguments, const char *name);
/* The first operand, or NULL. */
const char *operand(const struct arguments *arguments);

/* These leave the result alone if the option was not given. Each prints the cause and returns
 * false if its value is malformed. */
bool given_size(const struct arguments *arguments, const char *name, uint64_t *bytes);
bool given_time(const struct arguments *arguments, const char *name, double *seconds);
bool given_count(const struct arguments *arguments, const char *name, size_t *count);
/* The index among `choices`, which NULL ends. */
bool given_choice(const struct arguments *arguments, const char *name, const char *const *choices,
                  size_t *choice);

void print_help(const struct verb *verb);

#endif
