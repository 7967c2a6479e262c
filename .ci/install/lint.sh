#!/usr/bin/env bash
# The linter and the formatter for shell scripts.
set -euo pipefail

if ! command -v shellcheck >/dev/null || ! command -v shfmt >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends shellcheck shfmt
fi
