#!/usr/bin/env bash
# Installs the OpenSSH server, PgBouncer and PostgreSQL 13. The two Debian packages are only extracted, because
# installing them would start their services. The tests start their own instances on loopback.
set -euo pipefail
mkdir -p "$(dirname "$0")/../tools"
cd "$(dirname "$0")/../tools"

if [ ! -x debian/usr/sbin/sshd ] || [ ! -x debian/usr/sbin/pgbouncer ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    openssh-client libwrap0 libc-ares2 libevent-2.1-7
  apt-get download -qq openssh-server pgbouncer
  for package in openssh-server_*.deb pgbouncer_*.deb; do
    dpkg-deb --extract "$package" debian
    rm "$package"
  done
fi
[ -x postgresql-13/bin/postgres ] || micromamba create -q -y -p "$PWD/postgresql-13" -c conda-forge 'postgresql=13'
