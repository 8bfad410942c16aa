/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The board's half as one file.  It is tallyd under that name, and tallyctl under any but a report
 * tool's.
 */
#include <sys/prctl.h>

#include "control/launch.h"
#include "control/tallyctl.h"
#include "daemon/tallyd.h"
#include "libutil/os/path.h"

static bool is_report_tool(const char *name)
{
	return !strcmp(name, "tallyreport") || !strcmp(name, "tallyannotate") ||
	       !strcmp(name, "opreport") || !strcmp(name, "opannotate");
}

int main(int argc, char **argv)
{
	if (argc > 0 && strcmp(path_base(argv[0]), "tallyd") == 0) {
		/* The kernel names a process after its file, and pidof goes by that. */
		prctl(PR_SET_NAME, "tallyd");
		return tallyd_main(argc, argv);
	}
	if (argc > 0 && is_report_tool(path_base(argv[0]))) {
		fputs("this build has no report tools; use tallyctl --report\n", stderr);
		return 1;
	}
	launch_use_own_file();
	return tallyctl_main(argc, argv);
}
