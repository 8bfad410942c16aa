/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Split units from a DWARF package (.dwp), which libdw reads only from 0.191 on.  Each is shown to
 * it as a small ELF file in memory, whose sections are the unit's parts of the package's, and of
 * the skeleton's addresses and ranges.
 */
#ifndef TALLY_REPORT_SYMBOLS_PACKAGE_H
#define TALLY_REPORT_SYMBOLS_PACKAGE_H

#include <elfutils/libdw.h>

#include "report/symbols/object.h"

struct package_unit;

/*
 * Sets *body to the unit that the skeleton stands for; or returns NULL if the package has none with
 * its id.  libdw does not know the unit's base address, and takes that to be 0.
 */
struct package_unit *package_open_unit(const struct object *package, Dwarf_Die *skeleton,
				       Dwarf_Die *body);
void package_close_unit(struct package_unit *unit); /* takes NULL */

#endif
