/* Writing sightings, and reading the devices that they merge into. */
#ifndef DP_BACKENDS_SIGHTING_H
#define DP_BACKENDS_SIGHTING_H

#include "backends/backend.h"

/* Adds a sighting to a report. Two from one `driver`, any text, are never merged. These flags in a
 * sighting steer the merge, and are not printed:
 *   leads       its facts beat those of all others
 *   on_chip     it is its vendor's only GPU, as on a phone, so any without an address is this one
 *   any_domain  its driver leaves the domain out of PCI addresses
 *   anonymous   its driver counts it, but cannot name it */
json_t *dp_sighting_add(json_t *report, const char *driver);
/* Adds its entry in `apis`; the caller adds `spec` if that way is open. */
json_t *dp_sighting_add_route(json_t *sighting, enum dp_api api);
/* NVIDIA's UUIDs get the prefix that its tools print. Call it after setting `vendor`. */
void dp_sighting_put_uuid(json_t *sighting, const unsigned char bytes[16]);
void dp_sighting_put_luid(json_t *sighting, const unsigned char bytes[8]);
/* Call it after setting `vendor`. */
void dp_sighting_put_kind(json_t *sighting, enum dp_kind kind);
void dp_sighting_put_state(json_t *sighting, enum dp_state state, const char *reason);
void dp_sighting_put_ecc(json_t *sighting, int64_t corrected, int64_t uncorrected);

/* Records the libraries now loaded, whose change makes the report stale. */
void dp_report_note_libraries(json_t *report);

/* How well a sighting made just now matches a target: 0 if it is another device. The target is the
 * sighting with the highest likeness. */
int dp_sighting_likeness(const json_t *sighting, const struct dp_target *target);
/* The same, for a sighting that may not be `whole`, since its driver failed. Such a one is highest
 * if it stands at the target's index, so that its failure is told and no twin is taken for it. */
int dp_sighting_rank(const json_t *sighting, bool whole, const struct dp_target *target);

json_t *dp_find_route(const json_t *device, enum dp_api api);
bool dp_has_open_route(const json_t *device);

/* False for a captured tree, and where a driver was spared in order to let a GPU sleep. */
bool dp_drivers_were_asked(const struct dp_findings *findings);
/* For a GPU that the kernel shows and no API reaches: says what became of each API. */
void dp_explain_unreached(json_t *device, const struct dp_findings *findings);

#endif
