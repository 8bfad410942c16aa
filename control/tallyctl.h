/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TALLY_CONTROL_TALLYCTL_H
#define TALLY_CONTROL_TALLYCTL_H

/* The whole program.  Returns its exit status. */
int tallyctl_main(int argc, char **argv);

#endif
