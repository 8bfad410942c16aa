#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the modules of script/ as one script, each after those that it imports.  They then share
# one scope, so no two may define one name, and an import cannot rename.  tests/lint.sh checks both.
set -eu

cd "$(dirname "$0")/script"
order=$(grep -H 'from "\./.*";$' ./*.js | sed 's|^\(.*\.js\):.* from "\(.*\)";$|\2 \1|' | tsort)
for module in $order; do
	sed -e '/^import .*;$/d' -e '/^import {/,/;$/d' -e 's/^export //' "$module"
done
