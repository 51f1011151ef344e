#!/usr/bin/env bash
# Starts the compose file's services, and prints the exports that this machine needs to use them.
# Run it as `make up`. Only the exports go to stdout, so `eval "$(make -s up)"` works.
set -euo pipefail
cd "$(dirname "$0")/.."

say() { printf '%s\n' "$*" >&2; }
die() { say "make up: $*" && exit 1; }
# setting NAME is its value as compose sees it: from the environment, else from .env.
setting() { sed -n "s/^$1=//p" <<<"$settings"; }
token() { docker compose exec -T nats cat "/tokens/$1"; }

workers=${WORKERS:-4}
[[ $workers =~ ^[0-9]+$ ]] || die "WORKERS must be a number."
docker compose version >/dev/null 2>&1 || die "Docker with its compose plugin is needed."
settings=$(docker compose config --environment)
model=$(setting USHO_MODEL) team=$(setting USHO_TEAM) dir=$(setting USHO_DIR)

# The containers must be able to read a .env that only its owner may.
[[ -n $(setting USHO_UID) ]] || ((EUID == 0)) || export USHO_UID=$EUID
if [[ -z $(setting USHO_OLLAMA) ]]; then
	if [[ $model == */* && $model != ollama/* ]]; then
		export USHO_OLLAMA=none
	else
		say "The first start pulls the model, which takes a while. To watch: docker compose logs -f pull"
	fi
fi

if ! docker compose up --build --wait --scale "worker=$workers" >&2; then
	docker compose logs --tail 5 >&2
	die "not every service started. Their last lines are above."
fi

submit=(usho submit --wait)
[[ -z $model ]] || submit+=(--model "$model")
[[ -z $team ]] || submit+=(--team "$team")
say "
The web page: http://$(docker compose port coordinator 8080)/?token=$(token http)
With the exports below${dir:+, and in $dir}: ${submit[*]} \"What is 12345 times 6789?\"
"
echo "export NATS_URL=nats://$(docker compose port nats 4222)"
echo "export NATS_TOKEN=$(token nats)"
echo "export USHO_TOKEN=$(token http)"
