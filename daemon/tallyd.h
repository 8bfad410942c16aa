/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TALLY_DAEMON_TALLYD_H
#define TALLY_DAEMON_TALLYD_H

/* The whole program.  Returns its exit status. */
int tallyd_main(int argc, char **argv);

#endif
