/* Sorting the lines that srun, pdsh and clush print into records and remarks. */
#ifndef DP_FLEET_SPLIT_H
#define DP_FLEET_SPLIT_H

#include "fleet/fleet.h"

enum { DP_MAX_RECORD = 16 << 20, DP_MAX_HELD = 768 << 20 };

/* For one file. Set the first three members and zero the rest. */
struct dp_splitter {
    struct dp_fleet *fleet;
    const char *file;   /* NULL unless it is in a folder */
    json_t *unfinished; /* an object: the index of each label's record */
    size_t line;
    int64_t expanded;     /* the bytes that its ranges of hosts have stood for */
    bool launched;        /* some line was surely a launcher's */
    bool progressed;      /* some record has grown since the reader cleared this */
    json_t *guesses;      /* remarks behind what is a label only if the file is launched */
    json_t *owners;       /* by task: the host that srun has named for it */
    struct dp_name words; /* the first line that was none of these */
};

/* `line` ends in a NUL at `length`, without its line feed. A CR ends a line too. */
devpick_status dp_split_line(struct dp_splitter *splitter, char *line, size_t length);
/* Adds the file's remarks to the fleet, and frees what the splitter holds. */
void dp_split_end(struct dp_splitter *splitter);

void dp_fleet_remark(struct dp_fleet *fleet, const char *host, const char *words);
/* Whether a label is srun's, which numbers tasks. */
bool dp_is_task(const char *label);

#endif
