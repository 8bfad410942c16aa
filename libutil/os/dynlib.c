/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/os/dynlib.h"

#include <dlfcn.h>

/* A static program loads none. */
#ifndef HAVE_DLOPEN
#define dlopen(soname, flags) NULL
#define dlsym(handle, name) NULL
#endif

bool dynlib_load(struct dynlib *library)
{
	void *handle, *found;

	if (library->tried)
		return library->loaded;
	library->tried = true;
	handle = dlopen(library->soname, RTLD_NOW);
	for (const struct dynlib_function *f = library->functions; handle && f->name; f++) {
		if (!(found = dlsym(handle, f->name)))
			return false;
		memcpy(f->pointer, &found, sizeof(found));
	}
	return library->loaded = handle;
}
