id {{ user }} >/dev/null 2>&1 || useradd --system --user-group --shell /usr/sbin/nologin {{ user }}
{% if with_sensors %}

# Raspberry Pi OS gives the buses to these groups. Debian leaves them to root.
for group in dialout i2c spi; do
    groupadd --system --force "$group"
    usermod --append --groups "$group" {{ user }}
done
if getent group gpio >/dev/null; then usermod --append --groups gpio {{ user }}; fi # for others' drivers
if [ -d /run/udev ]; then
    cat >/etc/udev/rules.d/60-spanpulse.rules <<RULES
SUBSYSTEM=="i2c-dev", GROUP="i2c", MODE="0660"
SUBSYSTEM=="spidev", GROUP="spi", MODE="0660"
RULES
    udevadm control --reload
    udevadm trigger --settle --subsystem-match=i2c-dev --subsystem-match=spidev
fi
{% endif %}
