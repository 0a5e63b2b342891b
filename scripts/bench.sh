#!/usr/bin/env bash
# Runs the benchmarks in bench/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need "${build_packages[@]}" "${server_packages[@]}"
build_weir
exec "$python" -m bench "$@"
