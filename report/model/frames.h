/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --frames: of stacks through an interpreter, keeps only the script's or the native frames. */
#ifndef TALLY_REPORT_MODEL_FRAMES_H
#define TALLY_REPORT_MODEL_FRAMES_H

#include "report/model/profile.h"

enum frames_view {
	FRAMES_MIXED,
	FRAMES_SCRIPT,
	FRAMES_NATIVE
};

/* Under FRAMES_SCRIPT, the function and the image of samples that ran no script. */
#define FRAMES_NO_SCRIPT "[no script]"

bool frames_have_scripts(const struct profile *p);

/* The innermost frame of a script that a sample has, or NULL. */
struct location *frames_innermost_script(const struct profile *p, const struct sample *sample);

/* For a resolved profile.  Under FRAMES_SCRIPT each sample moves to its innermost script frame. */
void frames_choose(struct profile *p, enum frames_view view);

#endif
