/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Has the kernel name one of its addresses, where listing them all takes a tenth of a second.  That
 * is done by a BPF program which is attached to nothing, and so takes root and Linux 5.13.
 */
#ifndef TALLY_DAEMON_IMAGES_KERNEL_NAMER_H
#define TALLY_DAEMON_IMAGES_KERNEL_NAMER_H

#define NAMER_MAX_TEXT 640

struct namer {
	int program, format, result; /* descriptors */
};

struct named_function {
	uint64_t start, size;
	char name[NAMER_MAX_TEXT];
};

/* False if it cannot be done here.  Then there is nothing to close. */
bool namer_open(struct namer *n);
void namer_close(struct namer *n);

/* False for an address that is in none of the kernel's own functions. */
bool namer_find(const struct namer *n, uint64_t address, struct named_function *out);

#endif
