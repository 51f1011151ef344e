#!/usr/bin/env bash
# Makes sure of an Ollama and a model, then runs a job on the sample contracts, or else the default
# team on the task that it is given. Run it as `make run`.
#
#   OLLAMA_HOST          where Ollama is, or is to be started
#   USHO_CACHE           where downloads go (default: .cache in the checkout)
#   USHO_OLLAMA_MIRROR   a mirror of Ollama's release archives
#   HF_ENDPOINT          a mirror of Hugging Face
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
job=(--team "$root/examples/notice/team.yaml" -C "$root/examples/contracts")
[[ -z ${1:-} ]] || job=(-- "$1")
cache=${USHO_CACHE:-$root/.cache}
model=qwen3
small_model=smollm2
small_source=HuggingFaceTB/SmolLM2-1.7B-Instruct
ollama= # the program, once it is needed
server= # its process, if this script started it

say() { printf '%s\n' "$*" >&2; }
die() { say "make run: $*" && exit 1; }
have() { command -v "$1" >/dev/null; }
api() { curl -fs -o /dev/null --noproxy '*' --max-time 10 "$url/api/$1" "${@:2}"; }
has_model() { api show -d "{\"model\": \"$1\"}"; }

# ollama_url reads OLLAMA_HOST as Ollama does: without a scheme, the port defaults to 11434.
ollama_url() {
	local host=${OLLAMA_HOST:-127.0.0.1}
	case ${host%/} in
	*://*) echo "${host%/}" ;;
	:*) echo "http://127.0.0.1${host%/}" ;;
	*:*[0-9]) echo "http://${host%/}" ;;
	*) echo "http://${host%/}:11434" ;;
	esac
}

# download URL FILE goes on from where an earlier try broke off.
download() {
	[[ -f $2 ]] && return
	say "Downloading $1"
	local status
	for _ in 1 2 3; do
		status=0
		curl -fL --progress-bar --connect-timeout 20 --speed-limit 1024 --speed-time 60 -C - -o "$2.part" "$1" || status=$?
		case $status in
		0) mv "$2.part" "$2" && return ;;
		33) rm -f "$2.part" ;; # the server can't resume
		esac
	done
	die "could not download $1. Check the network and run again: it goes on from where it stopped."
}

unpack_release() {
	local dir=$1 archive
	case $(uname -sm) in
	Darwin*) archive='ollama-darwin.tgz' ;;
	"Linux x86_64") archive='ollama-linux-amd64.tar.zst' ;;
	"Linux aarch64") archive='ollama-linux-arm64.tar.zst' ;;
	*) die "install Ollama from https://ollama.com/download, start it, and run again." ;;
	esac
	[[ $archive == *.tgz ]] || have zstd || die "Ollama's archive needs zstd. Install zstd, or Ollama itself, and run again."
	download "${USHO_OLLAMA_MIRROR:-https://ollama.com/download}/$archive" "$cache/$archive"
	mkdir -p "$dir/bin"
	if [[ $archive == *.tgz ]]; then
		tar -xzf "$cache/$archive" -C "$dir/bin"
	else
		zstd -dc "$cache/$archive" | tar -xf - -C "$dir"
	fi || { rm "$cache/$archive" && die "$archive was damaged. Run again to download it anew."; }
	rm "$cache/$archive"
}

# find_ollama prefers the user's own, and else installs one in the cache.
find_ollama() {
	ollama=$(command -v ollama) && return
	local dir=$cache/ollama
	ollama=$dir/bin/ollama
	[[ -f $dir/installed ]] && return
	say "Installing Ollama in $dir"
	rm -rf "$dir"
	if have micromamba; then
		micromamba create -q -y -p "$dir" -c conda-forge 'ollama=*=cpu*' >&2
	else
		unpack_release "$dir"
	fi
	touch "$dir/installed"
}

start_server() {
	[[ $url =~ ^http://(127\.[0-9.]+|localhost|0\.0\.0\.0|\[::1?\]): ]] ||
		die "no Ollama answers at $url. Start it there, or unset OLLAMA_HOST to use one on this machine."
	find_ollama
	# NOPRUNE keeps a half-pulled model, which Ollama would delete as it starts.
	local settings=(OLLAMA_NO_CLOUD=1 OLLAMA_NOPRUNE=1)
	if [[ $ollama == "$cache"/* ]]; then
		settings+=("HOME=$cache" "OLLAMA_MODELS=${OLLAMA_MODELS:-$cache/models}")
	fi
	say "Starting Ollama at $url"
	set -m # a process group of its own: Ctrl-C reaches usho first, and the model's runner stops with it
	env "${settings[@]}" "$ollama" serve </dev/null >"$cache/ollama.log" 2>&1 &
	server=$!
	set +m
	local deadline=$((SECONDS + 120))
	until api version; do
		if ! kill -0 "$server" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 5 "$cache/ollama.log" >&2
			die "Ollama did not start. Its log is $cache/ollama.log."
		fi
		sleep 0.1
	done
}

stop_server() {
	[[ -n $server ]] || return 0
	trap '' INT TERM HUP
	kill -TERM -- "-$server" || return 0
	local deadline=$((SECONDS + 10))
	while kill -0 "$server" && ((SECONDS < deadline)); do sleep 0.1; done
	kill -KILL -- "-$server" || true
	wait "$server" || true
} 2>/dev/null

# pull_model fails if Ollama's registry can't be reached at all.
pull_model() {
	say "Pulling $model, about 5 GB"
	for _ in 1 2 3; do
		"$ollama" pull "$model" 2>&1 | tee "$cache/pull.log" >&2 && return
		if grep -q 'pull model manifest' "$cache/pull.log"; then return 1; fi
	done
	die "could not pull $model. Check the network and the disk, and run again: it goes on from where it stopped."
}

import_small_model() {
	local dir=$cache/$small_model file
	mkdir -p "$dir/weights"
	for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
		download "${HF_ENDPOINT:-https://huggingface.co}/$small_source/resolve/main/$file" "$dir/weights/$file"
	done
	echo 'FROM ./weights' >"$dir/Modelfile"
	(cd "$dir" && "$ollama" create "$small_model" -q q8_0 >&2) ||
		die "Ollama could not import $small_source. Run again, after deleting $dir if its files are damaged."
	rm -r "$dir"
}

choose_model() {
	has_model "$model" && return
	local gave_up=$cache/registry-unreachable
	if [[ ! -f $gave_up ]] || ! has_model "$small_model"; then
		find_ollama
		pull_model && return
		say "Ollama's registry can't be reached, so $small_source from Hugging Face (3.4 GB) stands in."
		has_model "$small_model" || import_small_model
		touch "$gave_up"
	fi
	say "Using $small_model, which is much weaker than $model. To try for $model again, delete $gave_up."
	model=$small_model
}

have curl || die "curl is needed. Install it and run again."
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
url=$(ollama_url)
export OLLAMA_HOST=$url
trap stop_server EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

api version || start_server
choose_model
"$root/bin/usho" run --model "ollama/$model" "${job[@]}"
