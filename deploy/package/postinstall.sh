#!/bin/sh
# Restarts the agents that run. A first install starts nothing, since the configuration is only an example.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart millrace.service 'millrace@*.service' || true
fi
