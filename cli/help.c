#include "output.h"
#include "verb.h"

enum { HELP_COLUMN = 26 };

static void print_entry(const char *term, const char *help)
{
    int used = printf("  %s", term);
    if (used > HELP_COLUMN - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", HELP_COLUMN - used, "");
    print_wrapped(stdout, HELP_COLUMN, help);
}

static void print_flag(const struct flag *flag)
{
    char term[128] = "";
    if (flag->alias)
        APPEND(term, "-%s, ", flag->alias);
    APPEND(term, "--%s%s%s", flag->name, flag->value && !has_optional_value(flag) ? " " : "",
           flag->value ? flag->value : "");
    print_entry(term, flag->help);
}

void print_help(const struct verb *verb)
{
    bool is_top = verb == verbs[0];
    printf("usage: devpick %s [OPTIONS]%s%s\n\n", is_top ? "[VERB]" : verb->name,
           verb->operands ? " " : "", verb->operands ? verb->operands : "");
    print_wrapped(stdout, 0, verb->summary);
    if (is_top || verb->subverbs) {
        puts("\nVerbs (each takes --help):");
        for (const struct verb *const *other = is_top ? verbs + 1 : verb->subverbs; *other; other++)
            print_entry(verb_word(*other), (*other)->summary);
    }
    puts("\nOptions:");
    for (const struct flag *const *list = verb->flags; *list; list++)
        for (const struct flag *flag = *list; flag->name; flag++)
            print_flag(flag);
}
