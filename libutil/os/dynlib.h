/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Optional libraries, which are loaded only when they are needed. */
#ifndef TALLY_LIBUTIL_OS_DYNLIB_H
#define TALLY_LIBUTIL_OS_DYNLIB_H

/* Set all but the last two. */
struct dynlib {
	const char *soname;
	const struct dynlib_function {
		const char *name;
		void *pointer; /* the address of a pointer to a function, which is filled in */
	} * functions;	       /* ends with a NULL name */
	bool tried, loaded;
};

/* Whether the library and all of its functions are there.  Only the first call does any work. */
bool dynlib_load(struct dynlib *library);

#endif
