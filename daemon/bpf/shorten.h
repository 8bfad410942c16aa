/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Boils a rule down to the three registers that the BPF program keeps. */
#ifndef TALLY_DAEMON_BPF_SHORTEN_H
#define TALLY_DAEMON_BPF_SHORTEN_H

#include "daemon/bpf/interface.h"
#include "daemon/unwind/rule.h"

/* For this machine's architecture.  False if it takes other registers, or a look at the code. */
bool shorten_rule(const struct rule *rule, struct short_rule *out);

#endif
