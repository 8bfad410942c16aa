/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/ipc/stats.h"

const struct loss_cause stats_loss_causes[] = {
	{ STAT_LOST_OVERFLOW, "overflow",
	  "the kernel's buffer was full; raise --cpu-buffer-size or sample less often" },
	{ STAT_LOST_DRIVER, "driver", "the driver or the hardware could not deliver them" },
	{ STAT_LOST_MALFORMED, "malformed", "their records made no sense" },
	{ STAT_LOST_MEMORY, "memory",
	  "the collector could neither hold nor write them; see tallyd.log" },
	{ STAT_LOST_STORAGE, "storage",
	  "the session was removed under the collector, or its disk failed" },
	{ STAT_LOST_SIDEBAND, "sideband",
	  "the kernel gave no sideband records of their processes; unless those are setuid, raise "
	  "--cpu-buffer-size" },
	{ STAT_COUNT, NULL, NULL },
};

uint64_t stats_lost(const struct stats *stats)
{
	uint64_t lost = 0;

	for (const struct loss_cause *cause = stats_loss_causes; cause->key; cause++)
		lost += stats->n[cause->id];
	return lost;
}

void stats_add(struct stats *sum, const struct stats *more)
{
	for (size_t i = 0; i < STAT_COUNT; i++)
		sum->n[i] += more->n[i];
}

uint64_t stats_rate(const struct stats *stats)
{
	uint64_t samples = stats->n[STAT_PACED], us = stats->n[STAT_OBSERVED_US];

	for (; samples > UINT64_MAX / 2000000; samples /= 2)
		us /= 2;
	return us ? (samples * 1000000 + us / 2) / us : 0;
}

void stats_encode(const struct stats *stats, struct buf *out)
{
	size_t count = STAT_COUNT;

	while (count && !stats->n[count - 1])
		count--;
	buf_add_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buf_add_varint(out, stats->n[i]);
}

void stats_decode(struct stats *stats, struct cursor *in)
{
	uint64_t count = cursor_varint(in);

	*stats = (struct stats){ 0 };
	for (uint64_t i = 0; i < count && !in->bad; i++) {
		uint64_t value = cursor_varint(in);

		if (i < STAT_COUNT)
			stats->n[i] = value;
	}
}

void stats_print_json(const struct stats *stats, FILE *out)
{
	static const char *const stack_keys[] = { "whole", "cut_short", "too_deep", "dropped",
						  "rule_cache_overflows" };

	fprintf(out,
		"{\"taken\": %" PRIu64 ", \"recorded\": %" PRIu64 ", \"filtered\": %" PRIu64
		", \"lost\": %" PRIu64 ", \"lost_by_cause\": {",
		stats->n[STAT_TAKEN], stats->n[STAT_RECORDED], stats->n[STAT_FILTERED],
		stats_lost(stats));
	for (const struct loss_cause *cause = stats_loss_causes; cause->key; cause++)
		fprintf(out, "%s\"%s\": %" PRIu64, cause == stats_loss_causes ? "" : ", ",
			cause->key, stats->n[cause->id]);
	/* The name that the first release gave to "sideband". */
	fprintf(out, ", \"news\": %" PRIu64, stats->n[STAT_LOST_SIDEBAND]);
	fprintf(out,
		"}, \"unattributed\": %" PRIu64 ", \"throttles\": %" PRIu64
		", \"resyncs\": %" PRIu64,
		stats->n[STAT_UNATTRIBUTED], stats->n[STAT_THROTTLES], stats->n[STAT_RESYNCS]);
	for (size_t i = 0; i < ARRAY_SIZE(stack_keys); i++)
		fprintf(out, "%s\"%s\": %" PRIu64, i ? ", " : ", \"stacks\": {", stack_keys[i],
			stats->n[STAT_STACKS_WHOLE + i]);
	if (stats->n[STAT_WALKED_BY_BPF] || stats->n[STAT_COPIED_BY_BPF])
		fprintf(out, ", \"walked_by_bpf\": %" PRIu64 ", \"copied_by_bpf\": %" PRIu64,
			stats->n[STAT_WALKED_BY_BPF], stats->n[STAT_COPIED_BY_BPF]);
	fputs("}}", out);
}
