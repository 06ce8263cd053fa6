#!/bin/sh
# Installs and starts the server's systemd units. `spanpulse provision --apply` runs this as root.
set -eu
cd {{ folder | shell }}
{% set with_sensors = deployment.gateways | selectattr("on_this_box") | list %}
{% include "account.sh" %}

for program in /usr/bin/influxd /usr/sbin/nginx; do
    if [ ! -x "$program" ]; then
        echo "$program is missing. Run: apt-get install influxdb nginx-light" >&2
        exit 1
    fi
done

# A service that cannot reach its files would only fail later, and out of sight.
unreachable() {
    printf '%s\n' "The services run as {{ user }}, with a /tmp of their own, and cannot use $1." \
        "Keep it under /srv or /opt, readable by that user, and provision again." >&2
    exit 1
}
need() {
    case "$2" in /tmp/* | /var/tmp/*) unreachable "$2" ;; esac
    runuser -u {{ user }} -- test "$1" "$2" || unreachable "$2"
}
runuser -u {{ user }} -- {{ (programs / "spanpulse") | shell }} --version >/dev/null || unreachable {{ programs | shell }}
{% for path in [programs, folder / "influxdb/influxdb.conf"] + deployment.service_inputs + deployment.console.files %}
need -r {{ path | shell }}
{% endfor %}

chown -R {{ user }}: secrets nginx state raw gateways
{% for gateway in deployment.gateways %}
{% for path in [gateway.service_folder] + [gateway.site.data_folder] * gateway.on_this_box %}
mkdir -p {{ path | shell }}
chown -R {{ user }}: {{ path | shell }}
need -w {{ path | shell }}
{% endfor %}
{% for path in gateway.credential_files if gateway.on_this_box %}
need -r {{ path | shell }}
{% endfor %}
{% endfor %}

# A gateway that has been retired, or has moved off this box, stops here.
for installed in /etc/systemd/system/spanpulse-edge-*.service; do
    if [ -e "$installed" ] && [ ! -e "systemd/${installed##*/}" ]; then
        systemctl disable --now "${installed##*/}"
        rm "$installed"
    fi
done
cp -r systemd/. /etc/systemd/system/
systemctl daemon-reload

# Restart only if the set-up differs from the one that was started.
state=$(cat systemd/*.service influxdb/* nginx/* grafana/*/*.yaml secrets/grafana.env secrets/console/hosts gateways/*/* | sha256sum)
action=start
if [ "$state" != "$(cat .started 2>/dev/null)" ]; then
    action=restart
    systemctl stop spanpulse-serve # or it would report that InfluxDB is gone
    systemctl try-restart grafana-server.service 2>/dev/null || true
fi
systemctl enable spanpulse-influxdb spanpulse-front spanpulse-serve spanpulse-console
systemctl "$action" spanpulse-influxdb spanpulse-front
{% for gateway in with_sensors %}
systemctl enable spanpulse-edge-{{ gateway.id }}
systemctl "$action" --no-block spanpulse-edge-{{ gateway.id }} # the server does not wait for its sensors
{% endfor %}
systemctl "$action" spanpulse-serve spanpulse-console
echo "$state" >.started
sync
