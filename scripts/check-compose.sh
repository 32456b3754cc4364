#!/usr/bin/env bash
# Checks docker-compose.yml without a Docker engine: it is valid with its
# secrets set, and refused when any one of them is missing.
set -euo pipefail
cd "$(dirname "$0")/.."

secrets=(POSTGRES_PASSWORD PLANWARD_SECRET_KEY PLANWARD_ADMIN_TOKEN)
compose_config() { env "${secrets[@]/%/=example}" "$@" docker-compose config --quiet; }

compose_config
for secret in "${secrets[@]}"; do
	if compose_config "$secret=" 2>/dev/null; then
		echo "docker-compose.yml starts without $secret" >&2
		exit 1
	fi
done
echo "docker-compose.yml is valid"
