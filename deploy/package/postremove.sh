#!/bin/sh
# The user stays, because it owns the state.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
