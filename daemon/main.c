/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/tallyd.h"

int main(int argc, char **argv)
{
	return tallyd_main(argc, argv);
}
