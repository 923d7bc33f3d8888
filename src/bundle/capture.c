#include "bundle/capture.h"

#include "backends/host/cgroup.h"
#include "backends/host/surroundings.h"
#include "base/file.h"
#include "base/trace.h"
#include "bundle/tar.h"
#include "discover/discover.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

/* A node of the tree may have a file's `text`, a link's `target`, and `entries`. */
struct capture {
    const char *root;
    struct dp_aliases *aliases;
    json_t *tree;
    json_t *cgroup_points;
    struct dp_text mount_table;
};

/* The node for a path, made if need be; NULL if it is too deep. It cannot leave the tree. */
static json_t *node_at(json_t *tree, const char *path)
{
    json_t *way[MAX_DEPTH] = {tree};
    size_t depth = 0;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length) {
            depth -= length == 2 && depth;
            continue;
        }
        if (depth + 1 == MAX_DEPTH)
            return NULL;
        json_t *entries = dp_object_in(way[depth], "entries");
        if (!json_object_getn(entries, path, length) &&
            json_object_setn_new_nocheck(entries, path, length, json_object()) != 0)
            dp_note_out_of_memory();
        way[++depth] = json_object_getn(entries, path, length);
    }
    return way[depth];
}

/* The mount table is written anew, with the cgroups alone. */
static void note_mount(void *context, const struct dp_mount *mount)
{
    static const char *const controllers[] = {"memory", "cpu", "cpuset"};
    struct capture *capture = context;
    struct dp_text *table = &capture->mount_table;
    if (!mount->is_cgroup)
        return;
    dp_append(capture->cgroup_points, json_string_nocheck(dp_path("%s/", mount->point).text));
    dp_text_add(table, "1 1 0:0 ");
    dp_alias_path(capture->aliases, mount->base, strlen(mount->base), table);
    dp_text_add(table, " ");
    dp_alias_path(capture->aliases, mount->point, strlen(mount->point), table);
    dp_text_add(table, " rw - %s none rw", mount->v2 ? "cgroup2" : "cgroup");
    for (size_t i = 0; !mount->v2 && i < DP_COUNT(controllers); i++)
        if (dp_mount_has_controller(mount, controllers[i]))
            dp_text_add(table, ",%s", controllers[i]);
    dp_text_add(table, "\n");
}

static bool is_in_cgroup(const struct capture *capture, const char *path)
{
    size_t index;
    const json_t *point;
    json_array_foreach (capture->cgroup_points, index, point)
        if (dp_after(path, json_string_value(point)))
            return true;
    return false;
}

/* NULL for what does not belong in a bundle. */
static json_t *place_of(const struct capture *capture, const char *path)
{
    if (!is_in_cgroup(capture, path)) {
        bool wanted =
            dp_after(path, "/sys/") || (dp_after(path, "/proc/") && !strstr(path, "/mount"));
        return wanted ? node_at(capture->tree, path) : NULL;
    }
    struct dp_text disguised = {0};
    const char *name = strrchr(path, '/');
    dp_alias_path(capture->aliases, path, (size_t)(name - path), &disguised);
    dp_text_add(&disguised, "%s", name);
    json_t *node = node_at(capture->tree, dp_text_get(&disguised));
    free(disguised.data);
    return node;
}

static void put_content(const struct capture *capture, json_t *node, const char *path,
                        const char *bytes, size_t count)
{
    struct dp_text text = {0};
    struct dp_text shown = {0};
    dp_text_add_bytes(&text, bytes, count);
    dp_disguise_file(capture->aliases, path, dp_text_get(&text), &shown);
    /* One reader may want only the start of what another reads whole. */
    if (shown.length >= json_string_length(dp_get(node, "text")))
        dp_put(node, "text", json_string_nocheck(dp_text_get(&shown)));
    free(text.data);
    free(shown.data);
}

static void hear(void *context, enum dp_trace_kind kind, const char *full_path, const char *bytes,
                 size_t count)
{
    const struct capture *capture = context;
    const char *path = dp_after(full_path, capture->root);
    json_t *node = path ? place_of(capture, path) : NULL;
    if (!node)
        return;
    const char *slash = kind == DP_TRACE_LINK ? strrchr(bytes, '/') : NULL;
    if (kind == DP_TRACE_FILE)
        put_content(capture, node, path, bytes, count);
    else if (kind == DP_TRACE_LINK) /* readers use no more than the target's last name */
        dp_put_text(node, "target", slash ? slash + 1 : bytes);
    else if (bytes)
        node_at(node, bytes);
}

static void add_node(struct dp_text *tar, const char *path, const json_t *node)
{
    const json_t *text = dp_get(node, "text");
    const char *target = dp_get_text(node, "target");
    json_t *entries = dp_get(node, "entries");
    if (text) {
        dp_tar_add_file(tar, path, json_string_value(text), json_string_length(text));
        return;
    }
    struct dp_text folder = {0};
    if (target && target[strspn(target, ".")]) {
        /* What was read through a link goes where it leads: a folder that listings pass over. */
        const char *name = strrchr(path, '/') + 1;
        dp_tar_add_link(tar, path, dp_path(".%.20s/%.70s", name, target).text);
        dp_text_add(&folder, "%.*s.%.20s/%.70s", (int)(name - path), path, name, target);
    } else {
        dp_text_add(&folder, "%s", path);
    }
    dp_tar_add_folder(tar, dp_text_get(&folder));
    const char *name;
    const json_t *entry;
    json_object_foreach (entries, name, entry) {
        struct dp_text inner = {0};
        dp_text_add(&inner, "%s/%s", dp_text_get(&folder), name);
        if (inner.data)
            add_node(tar, inner.data, entry);
        free(inner.data);
    }
    free(folder.data);
}

/* Scans as a replay will, which calls no driver and reads no file that wakes a GPU. */
static devpick_status listen_to_scan(struct capture *capture)
{
    struct dp_snapshot replay;
    json_t *surroundings = json_object();
    const struct dp_tracer tracer = {hear, capture};
    dp_trace_to(&tracer);
    devpick_status status =
        dp_discover(&(struct dp_discovery){.root = capture->root, .apis = DP_ALL_APIS}, &replay);
    dp_surroundings_read(capture->root, surroundings);
    dp_trace_to(NULL);
    json_decref(surroundings);
    dp_snapshot_close(&replay);
    return status;
}

devpick_status dp_capture(const char *root, struct dp_aliases *aliases, const char *folder,
                          struct dp_text *tar)
{
    struct capture capture = {.root = *root ? root : "/.",
                              .aliases = aliases,
                              .tree = json_object(),
                              .cgroup_points = json_array()};
    dp_text_add(&capture.mount_table, "1 1 0:0 / / rw - rootfs none rw\n");
    dp_mounts_each(capture.root, note_mount, &capture);
    devpick_status status = listen_to_scan(&capture);
    dp_put(node_at(capture.tree, "proc/self/mountinfo"), "text",
           json_string_nocheck(dp_text_get(&capture.mount_table)));
    add_node(tar, folder, capture.tree);
    free(capture.mount_table.data);
    json_decref(capture.cgroup_points);
    json_decref(capture.tree);
    return status;
}
