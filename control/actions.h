/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tallyctl can do to a session and its collector. */
#ifndef TALLY_CONTROL_ACTIONS_H
#define TALLY_CONTROL_ACTIONS_H

#include "libdb/session/session.h"
#include "libutil/config/config.h"

/* Several in one command are done in this order. */
enum action {
	ACTION_INIT,
	ACTION_DUMP,
	ACTION_STOP,
	ACTION_SHUTDOWN,
	ACTION_SAVE,
	ACTION_RESET,
	ACTION_START_DAEMON,
	ACTION_START,
	ACTION_DEINIT,
	ACTION_STATUS,
	ACTION_COUNT,
};

struct orders {
	unsigned actions; /* a bit for each */
	char *save_name;
	bool json;
	bool store_settings;
	bool settings_changed;	  /* others than the session directory were given */
	struct strlist arguments; /* for a collector that is started */
};

static inline bool orders_have(const struct orders *orders, enum action action)
{
	return orders->actions >> action & 1;
}

static inline bool orders_start(const struct orders *orders)
{
	return orders_have(orders, ACTION_START) || orders_have(orders, ACTION_START_DAEMON);
}

/* Stops at the first failure.  The settings are checked first and stored last. */
int actions_perform(struct orders *orders, const struct config *config, struct errmsg *err);

#endif
