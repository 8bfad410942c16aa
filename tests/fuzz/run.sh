#!/bin/bash
# run.sh BUILD-FOLDER LIMITS [TARGET...]: LIMITS are libFuzzer's options, in one argument.
# Findings go to tests/fuzz/found.  TALLY_TOTALS is as for tests/run.py.
set -euo pipefail

found=$(cd "$(dirname "$0")" && pwd)/found
build=$(cd "$1" && pwd)
read -ra limits <<<"$2"
shift 2
[ $# -gt 0 ] || set -- samples settings control perf legacy notes unwind symbols runtimes import
scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

status=0
for target; do
	corpus=$build/corpus/$target
	mkdir -p "$corpus"
	case $target in
	notes | unwind)
		echo 'int main(int n) { return n > 1 ? main(n - 1) * n : 0; }' |
			clang -w -x c -s -Wl,-z,noseparate-code,-z,norelro,--build-id -o "$corpus/program" -
		;;
	import) python3 -B "$found/../../support/perfdata.py" "$corpus" ;;
	runtimes)
		printf 'DTiJ\1\0\0\0\14\0\0\0\0\0\0\0\100\0\0\0%064d' 0 >"$corpus/jitdump"
		{ printf '\360\377\377\377\0\0\1\4\2\0\0\0\0\0\0\0\1' && head -c 183 /dev/zero; } >"$corpus/go"
		;;
	settings) printf 'SEPARATE=lib\nCHOSEN_EVENTS_0=cycles:1000:0:1:1\nMAX_SIZE=1M\n' >"$corpus/file" ;;
	esac
	echo "== $target"
	TALLY_FUZZ=$target "$build/tests/fuzz/fuzz" "${limits[@]}" -timeout=30 \
		-max_len=8192 -use_value_profile=1 -artifact_prefix="$found/$target-" "$corpus" \
		>"$corpus.log" 2>&1 && failed=0 || failed=1
	grep -E '^(Done|SUMMARY|# |Base64)' "$corpus.log" || true
	echo $((!failed)) "$failed" 0 >>"${TALLY_TOTALS:-/dev/null}"
	status=$((status || failed))
done
exit $status
