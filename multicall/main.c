/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The board's half as one file.  It is tallyd under that name, and tallyctl under any other. */
#include <sys/prctl.h>

#include "control/launch.h"
#include "control/tallyctl.h"
#include "daemon/tallyd.h"
#include "libutil/os/path.h"

int main(int argc, char **argv)
{
	if (argc > 0 && strcmp(path_base(argv[0]), "tallyd") == 0) {
		/* The kernel names a process after its file, and pidof goes by that. */
		prctl(PR_SET_NAME, "tallyd");
		return tallyd_main(argc, argv);
	}
	launch_use_own_file();
	return tallyctl_main(argc, argv);
}
