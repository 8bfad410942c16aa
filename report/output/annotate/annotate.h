/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source and assembly with a margin of counts, in OProfile's layout. */
#ifndef TALLY_REPORT_OUTPUT_ANNOTATE_ANNOTATE_H
#define TALLY_REPORT_OUTPUT_ANNOTATE_ANNOTATE_H

#include "report/model/rows.h"

struct annotation {
	const struct profile *profile; /* resolved with lines, and with libraries merged */
	const char *command_line;
	bool source, assembly;
	double threshold;
	enum demangle_mode demangle;
	const char *output_dir; /* NULL for standard output */
	const char *root;	/* tried for sources too; may be NULL */
	struct strlist search_dirs, base_dirs;
	struct strlist include_files, exclude_files;
	const char *disassembler_options; /* as after objdump's -M; may be NULL */
	bool colour;
	bool quiet; /* about sources that cannot be found */
};

/* These write to standard output, or under output_dir.  Having nothing to show is an error. */
int annotate_source(const struct annotation *a, struct errmsg *err);
int annotate_assembly(const struct annotation *a, struct errmsg *err);

#endif
