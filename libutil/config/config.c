/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libutil/config/config.h"

#include "libutil/config/daemonrc.h"
#include "libutil/os/file.h"
#include "libutil/os/path.h"
#include "libutil/os/trust.h"

#define FILE_NAME "daemonrc"
#define ROOT_SESSION_DIR "/var/lib/tally"

/* Tally's folder in one of the XDG base directories; NULL if the user has no home. */
static char *xdg_dir(const char *variable, const char *below_home)
{
	const char *base = getenv(variable), *home = getenv("HOME");

	if (base && *base == '/')
		return path_join(base, "tally");
	return home && *home == '/' ? path_join(home, below_home) : NULL;
}

char *config_cache_dir(void)
{
	return xdg_dir("XDG_CACHE_HOME", ".cache/tally");
}

static char *user_config_dir(void)
{
	return xdg_dir("XDG_CONFIG_HOME", ".config/tally");
}

/* Returns 1, 0 if there is no such file within reach, or an error. */
static int read_settings(const char *dir, struct settings *s, struct errmsg *err)
{
	char *path = path_join(dir, FILE_NAME);
	struct stat st;
	int fd, result = 0;

	if (!path)
		return errmsg_nomem(err);
	fd = file_open_regular(AT_FDCWD, path, &st);
	if (fd >= 0 || (fd != -ENOENT && stat(path, &st) == 0))
		result = daemonrc_read(fd, path, s, err) < 0 ? -EINVAL : 1;
	free(path);
	return result;
}

static int read_user_settings(struct settings *s, struct errmsg *err)
{
	const char *home = getenv("HOME");
	char *dir = user_config_dir();
	int result = dir ? read_settings(dir, s, err) : 0;

	free(dir);
	if (result != 0 || !home || !*home)
		return result;
	dir = path_join(home, ".oprofile");
	s->imported = ~0U;
	result = dir ? read_settings(dir, s, err) : 0;
	s->imported &= s->given;
	free(dir);
	return result;
}

char *config_session_dir(const char *option, struct errmsg *err)
{
	const char *named = option ? option : getenv("TALLY_SESSION_DIR");
	struct settings stored = { 0 };
	char *dir = NULL;

	errmsg_nomem(err);
	if (option && !*option) {
		errmsg_set(err, -EINVAL, "--session-dir has no value; write --session-dir=DIR");
	} else if (named && *named) {
		if (settings_set(&stored, SETTING_SESSION_DIR, named, err) == 0)
			dir = strdup(stored.session_dir);
	} else if (read_user_settings(&stored, err) < 0) {
		dir = NULL;
	} else if (stored.session_dir || geteuid() == 0) {
		dir = strdup(stored.session_dir ? stored.session_dir : ROOT_SESSION_DIR);
	} else {
		dir = xdg_dir("XDG_STATE_HOME", ".local/state/tally");
		if (!dir)
			errmsg_set(err, -ENOENT,
				   "HOME is not set, so there is no default place for samples; "
				   "give --session-dir or set TALLY_SESSION_DIR");
	}
	settings_free(&stored);
	return dir;
}

/* Settings name files for the collector to read, so nobody else may have had a say in them. */
static bool is_trusted(const char *session_dir)
{
	struct errmsg ignored;
	int dir = trust_open_dir(session_dir, 0, "", &ignored);
	bool trusted = dir >= 0 && trust_folder(dir, ".", session_dir, &ignored) == 0;

	if (dir >= 0)
		close(dir);
	return trusted;
}

int config_load(struct config *config, const struct settings *given, struct errmsg *err)
{
	int result;

	*config = (struct config){ .chosen_dir = config_session_dir(given->session_dir, err) };
	config->session_dir = config->chosen_dir;
	if (!config->session_dir)
		return -EINVAL;
	result = is_trusted(config->session_dir)
			 ? read_settings(config->session_dir, &config->settings, err)
			 : 0;
	config->in_session_dir = result > 0;
	if (result == 0)
		result = read_user_settings(&config->settings, err);
	config->stored_filter = !settings_given(given, SETTING_IMAGE);
	if (given->session_dir) {
		config->former_dir = config->settings.session_dir;
		config->settings.session_dir = NULL;
	}
	return result < 0 ? result : settings_overlay(&config->settings, given, err);
}

/* Takes over the directory's descriptor, or passes on its error. */
static int write_settings(int dir, const struct settings *s)
{
	struct buf text = { 0 };
	int result;

	if (dir < 0)
		return dir;
	/* Two commands at once would share the temporary file. */
	file_take_turn(dir);
	daemonrc_format(s, &text);
	result = file_replace(dir, FILE_NAME, &text, 0644);
	buf_free(&text);
	close(dir);
	return result;
}

/* With the settings in the session directory, the user's file need only point there. */
static void point_at_session_dir(const char *user_dir, const char *session_dir)
{
	struct settings stored = { 0 };
	struct errmsg ignored;

	if (read_settings(user_dir, &stored, &ignored) >= 0 &&
	    settings_set(&stored, SETTING_SESSION_DIR, session_dir, &ignored) == 0)
		write_settings(path_make_dir(user_dir, 0700), &stored);
	settings_free(&stored);
}

int config_store(const struct config *config, struct errmsg *err)
{
	struct settings local = config->settings;
	char *user_dir = user_config_dir();
	int result = -ENOENT;

	if (user_dir && !config->in_session_dir)
		result = write_settings(path_make_dir(user_dir, 0700), &config->settings);
	if (result < 0) {
		int dir = trust_open_dir(config->session_dir, 0700, "session directory", err);

		if (dir < 0) {
			free(user_dir);
			return dir;
		}
		local.given &= ~(1U << SETTING_SESSION_DIR);
		result = write_settings(dir, &local);
		if (result == 0 && user_dir && config->settings.session_dir)
			point_at_session_dir(user_dir, config->settings.session_dir);
	}
	free(user_dir);
	if (result < 0)
		return errmsg_file(err, result, "cannot store the settings in %s",
				   config->session_dir);
	return 0;
}

void config_free(struct config *config)
{
	settings_free(&config->settings);
	free(config->chosen_dir);
	free(config->former_dir);
	*config = (struct config){ 0 };
}
