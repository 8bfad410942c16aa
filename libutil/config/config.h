/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where settings live, and which session directory a command means.
 *
 * The session directory is the first of: the option, TALLY_SESSION_DIR, the one that was set up,
 * the default.  Settings come from DIR/daemonrc if that exists, and otherwise from the user's
 * $XDG_CONFIG_HOME/tally/daemonrc.  With neither, OProfile's ~/.oprofile/daemonrc is read, and
 * never written.  They are stored in DIR when the user's file cannot be written.
 */
#ifndef TALLY_LIBUTIL_CONFIG_CONFIG_H
#define TALLY_LIBUTIL_CONFIG_CONFIG_H

#include "libutil/config/settings.h"

/* Where operf keeps its samples, and OProfile's report tools look first. */
#define CONFIG_OPERF_DIR "oprofile_data"

struct config {
	const char *session_dir; /* the one to use; absolute */

	char *former_dir;	  /* the one that was set up, if another is given; or NULL */
	char *chosen_dir;	  /* owns the text of session_dir */
	bool in_session_dir;	  /* the settings came from there */
	bool stored_filter;	  /* the image filter is not one that was given */
	struct settings settings; /* the stored ones, overlaid with the given ones */
};

/* config_free() is needed whatever the result. */
int config_load(struct config *config, const struct settings *given, struct errmsg *err);

/* Replaces the settings file with config->settings. */
int config_store(const struct config *config, struct errmsg *err);

void config_free(struct config *config);

/* The user's folder for caches, for the caller to free; NULL if there is no home. */
char *config_cache_dir(void);

/* Only the session directory, for the caller to free.  option may be NULL. */
char *config_session_dir(const char *option, struct errmsg *err);

#endif
