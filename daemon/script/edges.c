/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/script/edges.h"

#define TIME_SHIFT 20
#define LIFETIME 1024

/* Of a call and the next one out. */
static uint32_t key_of(const struct script_call *call)
{
	return (uint32_t)hash_mix(call[0].function->identity + 3 * call[1].function->identity);
}

static struct edge *find(struct edges *e, const struct script_call *call)
{
	return &e->table[key_of(call) % ARRAY_SIZE(e->table)];
}

static bool counts(struct edges *e, const struct script_call *call, uint32_t now)
{
	const struct edge *edge = find(e, call);

	return edge->key == key_of(call) && edge->until && edge->until - now <= 2 * LIFETIME;
}

bool edges_propose(struct edges *e, const struct reading *r)
{
	uint32_t now = (uint32_t)(r->walk->time >> TIME_SHIFT);

	e->proposed_count = 0;
	for (size_t i = 0; i + 1 < r->count; i++)
		if (!counts(e, &r->calls[i], now) && e->proposed_count < ARRAY_SIZE(e->proposed))
			e->proposed[e->proposed_count++] = key_of(&r->calls[i]);
	return !e->proposed_count;
}

void edges_confirm(struct edges *e, struct reading *r)
{
	uint32_t now = (uint32_t)(r->walk->time >> TIME_SHIFT);

	for (struct script_call *call = r->calls; call + 1 < r->calls + r->count; call++) {
		size_t i = 0;

		while (i < e->proposed_count && e->proposed[i] != key_of(call))
			i++;
		if (i < e->proposed_count)
			*find(e, call) = (struct edge){ key_of(call), now + LIFETIME };
		else if (!counts(e, call, now) && e->proposed_count < ARRAY_SIZE(e->proposed))
			call->outside = 0;
	}
}
