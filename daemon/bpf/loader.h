/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads the BPF program through libbpf, which is itself loaded only then; and reaches its maps. */
#ifndef TALLY_DAEMON_BPF_LOADER_H
#define TALLY_DAEMON_BPF_LOADER_H

#include "daemon/bpf/interface.h"

enum program_map {
	MAP_CONFIG,
	MAP_RULES,
	MAP_CHUNKS,
	MAP_ADDRESSES,
	MAP_PROCESSES,
	MAP_PLANS,
	MAP_WAITS,
	MAP_SCRATCHES,
	MAP_MAPPED,
	MAP_SAMPLE_RINGS,
	MAP_SWITCH_RINGS,
	MAP_COUNT,
};

struct program {
	struct bpf_object *object;
	struct walk_config config;		   /* with what the program has found out */
	int maps[MAP_COUNT], on_sample, on_switch; /* descriptors, which the object owns */
};

/*
 * Set the config first.  "entries" is 0 for a map whose size is fixed.  program_unload() is safe
 * after a failure.
 */
int program_load(struct program *p, const uint32_t entries[MAP_COUNT], bool with_switches,
		 struct errmsg *err);
void program_unload(struct program *p);

bool program_get(const struct program *p, enum program_map map, const void *key, void *value);
bool program_set(const struct program *p, enum program_map map, const void *key, const void *value);
void program_remove(const struct program *p, enum program_map map, const void *key);

#endif
