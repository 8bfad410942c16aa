#!/bin/bash
# Fails if includes go round in a circle, or reach into what is private.
set -euo pipefail

cd "$(dirname "$0")/.."

# "USER USED", where each is a module: a path without its .c or .h.
modules=$(grep -r --include='*.[ch]' '^#include "[a-z]*/' libutil libdb daemon control report |
	sed -E 's|\.[ch]:#include "| |; s|\.h"$||' | sort -u)

# refuse RULE CONDITION
refuse()
{
	local strays

	strays=$(awk '{ split($1, user, "/"); split($2, used, "/") } '"$2" <<<"$modules")
	[ -z "$strays" ] || { echo "layers.sh: $1, but: $strays" >&2 && exit 1; }
}

refuse 'programs share only libdb and libutil' 'user[1] != used[1] && used[1] !~ /^lib/'
refuse 'samplers see only the sink' \
	'user[2] == "sampler" && used[2] ~ /^(collect|tasks|images|service)$/ && used[3] != "sink"'

# tsort names the members of each circle: of modules, and then of folders to the second level.
tsort <<<"$modules" >/dev/null
sed -E 's|/[^/ ]* | |; s|/[^/ ]*$||; s|([a-z]+/[a-z]+)/[a-z/]+|\1|g' <<<"$modules" | tsort >/dev/null
