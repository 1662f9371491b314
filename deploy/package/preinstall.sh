#!/bin/sh
set -e
getent group millrace >/dev/null || groupadd --system millrace
getent passwd millrace >/dev/null ||
  useradd --system --gid millrace --home-dir /var/lib/millrace --shell /usr/sbin/nologin millrace
