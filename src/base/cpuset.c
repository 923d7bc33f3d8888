#include "base/cpuset.h"

void dp_cpuset_add(struct dp_cpuset *set, int64_t cpu)
{
    if (cpu >= 0 && cpu < DP_MAX_CPUS)
        set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool dp_cpuset_has(const struct dp_cpuset *set, int cpu)
{
    return set->words[cpu / 64] >> cpu % 64 & 1;
}

int dp_cpuset_next(const struct dp_cpuset *set, int cpu)
{
    for (cpu++; cpu < DP_MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int dp_cpuset_count(const struct dp_cpuset *set)
{
    int count = 0;
    for (size_t i = 0; i < DP_COUNT(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

void dp_cpuset_intersect(struct dp_cpuset *set, const struct dp_cpuset *other)
{
    for (size_t i = 0; i < DP_COUNT(set->words); i++)
        set->words[i] &= other->words[i];
}

void dp_cpuset_unite(struct dp_cpuset *set, const struct dp_cpuset *other)
{
    for (size_t i = 0; i < DP_COUNT(set->words); i++)
        set->words[i] |= other->words[i];
}

bool dp_cpuset_parse(const char *list, struct dp_cpuset *set)
{
    *set = (struct dp_cpuset){0};
    for (const char *at = list; at; at++) {
        int64_t first;
        if (!dp_scan_integer(&at, 10, &first))
            return false;
        int64_t last = first;
        if (*at == '-') {
            at++;
            if (!dp_scan_integer(&at, 10, &last))
                return false;
        }
        for (int64_t cpu = first; cpu <= last && cpu < DP_MAX_CPUS; cpu++)
            dp_cpuset_add(set, cpu);
        if (*at != ',')
            return !*at && dp_cpuset_next(set, -1) >= 0;
    }
    return false;
}

void dp_cpuset_format(const struct dp_cpuset *set, struct dp_text *list)
{
    for (int cpu = -1; (cpu = dp_cpuset_next(set, cpu)) >= 0;) {
        int first = cpu;
        while (dp_cpuset_next(set, cpu) == cpu + 1)
            cpu++;
        dp_text_separate(list, ",");
        dp_text_add(list, "%d", first);
        if (cpu > first)
            dp_text_add(list, "-%d", cpu);
    }
}
