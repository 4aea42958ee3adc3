#!/usr/bin/env bash
# Tests `breakwater run` with the real coding agents and Python clients. It needs Linux, iproute2 and micromamba.
set -euo pipefail
cd "$(dirname "$0")"

if [ "${1-}" = --isolated ]; then
  shift
  ip link set lo up
  # These two put their program in place, and run it once.
  if [ ! -e node_modules/.installed-lock.json ]; then
    node node_modules/@anthropic-ai/claude-code/install.cjs
    node node_modules/opencode-ai/postinstall.mjs
    cp package-lock.json node_modules/.installed-lock.json
  fi
  cd ..
  exec node node_modules/vitest/vitest.mjs run --project agents --reporter verbose "$@"
fi

for program in ip micromamba unshare; do
  command -v "$program" >/dev/null || { echo "This needs $program, which is not installed." >&2 && exit 1; }
done

cmp -s package-lock.json node_modules/.installed-lock.json || npm ci --ignore-scripts --no-audit --no-fund
if ! cmp -s python.txt .python/installed.txt; then
  rm -rf .python
  micromamba create --yes --quiet --prefix "$PWD/.python" --override-channels --channel conda-forge --file python.txt
  cp python.txt .python/installed.txt
fi

# Codex will not keep its helper programs under /tmp.
home=$(mktemp -d /var/tmp/breakwater-agents.XXXXXX)
trap 'rm -rf "$home"' EXIT
# The agents get no network but loopback, none of the user's variables or settings, and no process that outlives the test.
unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
  env -i NO_COLOR=1 HOME="$home" PATH="$(dirname "$(node -p process.execPath)"):/usr/sbin:/usr/bin:/sbin:/bin" \
  bash run.sh --isolated "$@"
