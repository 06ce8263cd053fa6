#!/bin/sh
# Run as root on the gateway, from a copy of this folder, with Spanpulse installed in {{ programs.parent }}.
set -eu
cd "$(dirname "$0")"
if ! {{ (programs / "spanpulse-edge") | shell }} --version >/dev/null; then
    echo "Install Spanpulse in a virtual environment at {{ programs.parent }} first." >&2
    exit 1
fi
{% set with_sensors = true %}
{% include "account.sh" %}
install -d -o {{ user }} -g {{ user }} -m 750 {{ home | shell }} {{ data | shell }}
install -o {{ user }} -g {{ user }} -m 600 site.toml server.password authority.crt {{ gateway.id }}.root.json {{ home | shell }}
install -m 644 spanpulse-edge.service /etc/systemd/system/
systemctl daemon-reload
systemctl enable spanpulse-edge.service
sync # an installer may pull the plug at once
systemctl restart spanpulse-edge.service
