#!/bin/bash
# lint.sh BUILD-FOLDER: the formatter and the linters, on every file of the tree.
set -euo pipefail

cd "$(dirname "$0")/.."
build=$1

files()
{
	find build.sh .ci packaging libutil libdb daemon control multicall report doc tests -type f -name "$1" ! -name '*.mod.c'
}

{ files '*.[ch]' && files '*.cc'; } | xargs clang-format --dry-run --Werror
{ files '*.sh' && files '*.init' && echo .ci/run packaging/completion.bash; } | xargs shellcheck -x
files '*.py' | xargs flake8 --max-line-length=100
web=$(tests/web/prepare.sh)
"$web/.bin/tsc" -p tests/web/tsconfig.json
"$web/.bin/eslint" --no-eslintrc -c tests/web/eslintrc.json report/output/html/script
report/output/html/bundle.sh |
	"$web/.bin/eslint" --no-eslintrc -c tests/web/eslintrc.json --rule 'no-shadow: off' --stdin
"$web/.bin/stylelint" -c tests/web/stylelintrc.json --config-basedir "$web" report/output/html/page.css
"$web/.bin/html-validate" -c tests/web/htmlvalidate.json report/output/html/page.html
tests/layers.sh
mandoc -T lint -W warning doc/man/*

# Kernel code needs a kernel's headers, and is checked when the board tests compile it.  The BPF
# program is checked by the kernel's verifier.
files '*.c' | grep -v -e ^daemon/kmod/ -e ^tests/board/modules/ -e ^daemon/bpf/program/ |
	xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- -I. -I"$build" -std=gnu11 \
		-include config.h -include libutil/base/base.h -isystem /usr/include/lua5.4 \
		2> >(grep -v 'warnings\? generated' >&2)
echo "lint: clean"
