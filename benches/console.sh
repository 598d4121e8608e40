#!/usr/bin/env bash
# Measures how soon the console draws a tree of 2,000 resources. It needs `chromium` and `node` on PATH.
#
#     cargo xtask sealed --release -- benches/console.sh
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export REPOSITORY_DIR=$folder/apps.git REPOSITORY_URL=git://127.0.0.1/apps.git CONSOLE_URL=https://127.0.0.1:6443
CHROMIUM=$(command -v chromium)
export CHROMIUM
git init --quiet --initial-branch main "$REPOSITORY_DIR"
git daemon --export-all --listen=127.0.0.1 --base-path="$folder" &
cd "$(dirname "$0")/../crates/console/web"
node_modules/.bin/playwright test --config tests/bench.config.ts --output "$folder/results"
