#!/usr/bin/env bash
# check.sh [FLAG]: the model must hold without a flag, and break exactly-once with one.
set -euo pipefail

model=$(realpath "$(dirname "$0")/handover.pml")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

spin ${1:+"-D$1"} -a "$model"
gcc -O0 -w -DSAFETY -o pan pan.c
./pan -w22 | tee report

if (($#)); then
    grep -q 'assertion violated (position==decided)' report
else
    grep -q 'errors: 0$' report
    if grep -Eq 'not completed|depth too small' report; then exit 1; fi
fi
