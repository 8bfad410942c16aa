/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "control/tallyctl.h"

int main(int argc, char **argv)
{
	return tallyctl_main(argc, argv);
}
