#!/usr/bin/env bash
# Checks the format of the shell and JavaScript files, and lints them. bin/test does the same for Java.
set -euo pipefail
cd "$(dirname "$0")/.."

shellcheck --external-sources --shell=sh bin/* packaging/*.sh
shellcheck .ci/run .ci/*.sh .ci/install/*.sh
shfmt --indent 2 --case-indent --diff bin packaging .ci/run .ci/*.sh .ci/install
git ls-files -z '*.mjs' | xargs -0 .ci/node_modules/.bin/biome ci --colors off --error-on-warnings --config-path .ci/biome.json
