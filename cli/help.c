#include "manual.h"
#include "output.h"

enum { HELP_COLUMN = 26 };

const struct flag help_flag = {.name = "help", .alias = "h", .help = "describe the options"};

const struct verb *subverb_at(const struct verb *verb, size_t index)
{
    const struct verb *const *list = verb == verbs[0] ? verbs + 1 : verb->subverbs;
    size_t count = 0;
    while (list && list[count])
        count++;
    if (index < count)
        return list[index];
    return verb == verbs[0] && index == count ? &verb_help : NULL;
}

void each_verb(void (*visit)(const struct verb *verb))
{
    const struct verb *root = verbs[0];
    visit(root);
    for (size_t i = 0; subverb_at(root, i); i++) {
        const struct verb *verb = subverb_at(root, i);
        visit(verb);
        for (size_t j = 0; subverb_at(verb, j); j++)
            visit(subverb_at(verb, j));
    }
}

const struct flag *flag_at(const struct verb *verb, size_t index)
{
    for (const struct flag *const *list = verb->flags; *list; list++)
        for (const struct flag *flag = *list; flag->name; flag++)
            if (index-- == 0)
                return flag;
    return index == 0 ? &help_flag : NULL;
}

struct phrase flag_term(const struct flag *flag)
{
    struct phrase term = {""};
    if (flag->alias)
        APPEND(term.text, "-%s, ", flag->alias);
    APPEND(term.text, "--%s%s%s", flag->name, needs_value(flag) ? " " : "",
           flag->value ? flag->value : "");
    return term;
}

struct phrase usage_of(const struct verb *verb)
{
    struct phrase usage = {""};
    APPEND(usage.text, "devpick %s [OPTIONS]%s%s", verb == verbs[0] ? "[VERB]" : verb->name,
           verb->operands ? " " : "", verb->operands ? verb->operands : "");
    return usage;
}

struct phrase unmarked(const char *help)
{
    struct phrase plain = {""};
    for (size_t length = 0; *help && length + 1 < sizeof plain.text; help++)
        if (*help != '`')
            plain.text[length++] = *help;
    return plain;
}

static void print_entry(const char *term, const char *help)
{
    int used = printf("  %s", term);
    if (used > HELP_COLUMN - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", HELP_COLUMN - used, "");
    print_wrapped(stdout, HELP_COLUMN, unmarked(help).text);
}

void print_help(const struct verb *verb)
{
    printf("usage: %s\n\n", usage_of(verb).text);
    print_wrapped(stdout, 0, unmarked(verb->summary).text);
    if (subverb_at(verb, 0))
        puts("\nVerbs (each takes --help):");
    for (size_t i = 0; subverb_at(verb, i); i++)
        print_entry(verb_word(subverb_at(verb, i)), subverb_at(verb, i)->summary);
    puts("\nOptions:");
    for (size_t i = 0; flag_at(verb, i) != &help_flag; i++)
        print_entry(flag_term(flag_at(verb, i)).text, flag_at(verb, i)->help);
}

static int run(const struct arguments *arguments)
{
    static const char *const formats[] = {"text", "man", "bash", "zsh", "fish", NULL};
    static void (*const printers[])(void) = {NULL, print_man_page, print_bash_completion,
                                             print_zsh_completion, print_fish_completion};
    size_t format = 0;
    if (!given_choice(arguments, "format", formats, &format))
        return EXIT_USAGE;
    if (format && arguments->operand_count) {
        complain("--format %s covers every verb, so name none", formats[format]);
        return EXIT_USAGE;
    }
    const struct verb *verb = verbs[0];
    for (size_t i = 0; i < arguments->operand_count && subverb_at(verb, 0); i++)
        if (!(verb = find_verb(verb, arguments->operands[i])))
            return EXIT_USAGE;
    if (format)
        printers[format]();
    else
        print_help(verb);
    return 0;
}

static const struct flag flags[] = {
    {.name = "format",
     .value = "FORMAT",
     .help = "`text` (default), a `man` page, or completions for `bash`, `zsh` or `fish`"},
    {0},
};

const struct verb verb_help = {
    .name = "help",
    .operands = "[VERB]",
    .summary = "Describe a verb, or print the man page or a shell's completions.",
    .most_operands = 2,
    .flags = (const struct flag *const[]){flags, NULL},
    .run = run,
};
