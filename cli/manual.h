/* The man page and the shells' completions, written from the verbs' descriptions. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "verb.h"

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);

/* Calls `visit` for devpick itself, then for each verb and sub-verb. */
void each_verb(void (*visit)(const struct verb *verb));

struct phrase {
    char text[1024];
};
/* "-c, --ctx-size N" */
struct phrase flag_term(const struct flag *flag);
/* "devpick select [OPTIONS] [SPEC]" */
struct phrase usage_of(const struct verb *verb);
/* Help text without the backticks that mark its choices. */
struct phrase unmarked(const char *help);

#endif
