# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for Tally's programs.  The options are those that --help lists.

_tally_values()
{
	case ${1##*/}$2 in
	tallyreport--format) "$1" --format= 2>&1 | sed 's/.*choose from//; s/,//g' ;;
	*--format) echo text json ;;
	*--sampler) echo auto perf module oprofile ptrace profile ;;
	*--separate) echo none lib kernel thread cpu all ;;
	*--context) echo auto none all process thread command cgroup user ;;
	*--by) echo process thread command cgroup user state app tgid tid cpu run host ;;
	*--time) echo cpu off-cpu wall ;;
	*--off-cpu) echo yes no ;;
	*--diff) echo share time ;;
	*--resolution) echo auto flush ;;
	*--unwind) echo auto bpf copy fp ;;
	*--frames) echo mixed script native ;;
	*--merge) echo cpu tid tgid lib unitmask all ;;
	*--sort) echo sample image app-name symbol debug vma ;;
	*--unnamed) echo merge split ;;
	*--demangle) echo none normal smart ;;
	esac
}

_tally()
{
	local word=$2 option='' words

	# Bash takes "--option=value" for three words.
	if [ "$3" = = ]; then
		option=${COMP_WORDS[COMP_CWORD - 2]}
	elif [ "${COMP_WORDS[COMP_CWORD]}" = = ]; then
		option=$3 word=
	fi
	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		[ "$3" != -- ] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	elif [ -n "$option" ]; then
		words=$(_tally_values "$1" "$option")
	elif [[ $word == -* ]]; then
		words=$("$1" --help | sed -nE 's/^ {2}(-., | {4})(--[a-z-]+=?).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$word")
	[[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _tally tallyctl tallyd tallyreport tallyannotate
