# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for rdma-loopback.

# bash passes the command, the word to complete, and the word before that.
_rdma_loopback()
{
	local choices=()

	if ((COMP_CWORD == 1)); then
		choices=(add attach capture check doctor exec net probe profiles run status --help
			--version)
	elif [[ $2 == -* ]]; then
		mapfile -t choices < <("$1" help "${COMP_WORDS[1]}" 2>/dev/null |
			sed -nE 's/^  (-.,|   ) (--[a-z-]+).*/\2/p')
	elif [[ $3 == --like || ${COMP_WORDS[1]} == profiles ]]; then
		read -ra choices < <("$1" profiles 2>/dev/null)
		compopt -o default 2>/dev/null
	elif [[ $3 == net ]]; then
		choices=(crash cut delay heal loss)
	elif [[ $3 == exec || ${COMP_WORDS[1]} == net ]]; then
		read -ra choices <<<"${RDMA_LOOPBACK_NODES-node0}"
	elif [[ ${COMP_WORDS[1]} == @(capture|check|exec|run) && $3 != --guest ]]; then
		compopt -o bashdefault -o default 2>/dev/null
	elif [[ $3 == @(attach|status|--guest|--json) && $2 == [0-9]* ]]; then
		choices=(/proc/[0-9]*)
		choices=("${choices[@]#/proc/}")
	elif ((COMP_CWORD == 2)) && [[ $3 == attach ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -f -- "${2:-/run/netns/}")
		return
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$2")
}

complete -F _rdma_loopback rdma-loopback
