#!/usr/bin/env bash
# Starts or stops a Kafka and a ZooKeeper for development, with their data in .cluster/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

[[ $* == up || $* == down ]] || refuse "usage: ./dev cluster up|down"
need "${server_packages[@]}"
exec "$python" -m harness.cluster "$1"
