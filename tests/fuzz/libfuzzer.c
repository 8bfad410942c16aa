/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libFuzzer's way in.  TALLY_FUZZ names the target. */

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *name = getenv("TALLY_FUZZ");
	const struct fuzz_target *target = fuzz_targets;

	while (name && target->name && strcmp(target->name, name) != 0)
		target++;
	if (!target->name)
		abort();
	target->run(data, size);
	return 0;
}
