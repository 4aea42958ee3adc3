#!/usr/bin/env bash
# Installs the package outside the checkout, from its tarball and from its git URL, and runs a session on each face.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tarball=$scratch/$(cd "$root" && npm pack --silent --pack-destination "$scratch")
for source in "$tarball" "git+file://$root"; do
  cd "$(mktemp -d "$scratch/app.XXXX")"
  echo '{ "private": true, "type": "module" }' >package.json
  npm install --loglevel=error "$source"
  cp "$root/scripts/smoke.js" .
  node smoke.js
  # The stores need the Node that the project does.
  PATH=$root/node_modules/.bin:$PATH node_modules/.bin/breakwater demo | grep 'Under a budget of $1, it billed $0.95'
done

# The Promise face and the command, in a project whose own libraries are older than those that the tests use.
cd "$(mktemp -d "$scratch/app.XXXX")"
echo '{ "private": true, "type": "module" }' >package.json
npm install --loglevel=error effect@3 ai@5
npm install --loglevel=error "$tarball"
node --input-type=module -e '
  import { createShield } from "breakwater/promise"
  console.log(await createShield().session({}, (session) => session.step(() => "It works beside Effect 3.")))'
node_modules/.bin/breakwater check bash ls
