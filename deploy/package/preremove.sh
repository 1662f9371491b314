#!/bin/sh
# A removal, unlike an upgrade, is "remove" to dpkg and 0 to rpm.
case $1 in remove | 0) ;; *) exit 0 ;; esac
if [ -d /run/systemd/system ]; then
  systemctl stop millrace.service 'millrace@*.service' || true
  systemctl disable millrace.service millrace@.service || true
fi
