/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names as their authors wrote them. */
#ifndef TALLY_REPORT_SYMBOLS_DEMANGLE_H
#define TALLY_REPORT_SYMBOLS_DEMANGLE_H

enum demangle_mode {
	DEMANGLE_NORMAL,
	DEMANGLE_NONE,
	DEMANGLE_SMART, /* also drops the default arguments of standard templates */
};

/* The name itself if it is not mangled, and otherwise an interned string. */
const char *demangle(const char *name, enum demangle_mode mode);

/* Whether the name is mangled, by C++ or by Rust. */
bool demangle_applies(const char *name);

/* A mangled name without the suffixes of a compiler's clones, such as ".isra.0"; interned. */
const char *demangle_original(const char *name);

#endif
