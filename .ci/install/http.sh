#!/usr/bin/env bash
# Installs nginx, the load balancer for the replica tests.
set -euo pipefail

if [ ! -x /usr/sbin/nginx ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends nginx
fi
