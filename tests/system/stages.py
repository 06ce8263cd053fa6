"""The manual, followed as root on a new Debian under QEMU: `make system-test`.

Each stage keeps its disk, and later ones start from a copy of it. So a stage can be run again alone, as in
`make system-test STAGES=power`. The file's name keeps it out of `make test`.
"""

import json
import random
import re
import time

from pytest import approx

from system import images
from system.images import WHEELS, manual
from system.machine import Machine, eventually
from system.structures import add_structures

SERVER_UNITS = "spanpulse-influxdb spanpulse-front spanpulse-serve spanpulse-console"
UNITS = f"{SERVER_UNITS} spanpulse-edge-* spanpulse-edge"
PROVISION = manual("server.md", "--apply")
POWER_CUTS = 20
BEFORE_THE_CUTS = images.FOLDER / "before-the-cuts.json"
HOME_SERVER = "/home/engineer/server"


def as_service(machine, command, server="/srv/server", programs="/opt/spanpulse/bin"):
    return machine.sh(f"sudo -u spanpulse sh -c '. {server}/service.env && {programs}/spanpulse {command}'")


def last(machine, measurement, database="pier", server="/srv/server"):
    rows = machine.rows(database, f"SELECT * FROM {measurement} ORDER BY time DESC LIMIT 1", server)
    return rows[0] if rows else {}


def next_observation(machine, server="/srv/server"):
    now_ms = 1000 * int(machine.sh("date +%s"))
    return eventually(
        lambda: (row := last(machine, "observation", server=server)).get("time", 0) > now_ms and row
    )


def shown(machine, name, units):
    return machine.sh(f"systemctl show --value --property {name} {units}").split()


def assert_steady(machine, units):
    assert set(shown(machine, "SubState", units)) == {"running"}
    assert set(shown(machine, "NRestarts", units)) == {"0"}
    log = machine.sh("journalctl -b -u 'spanpulse-*' --no-hostname | grep -v 'lvl=info\\|UTC: ' || true")
    assert not re.search("Traceback|Permission denied|Read-only|not permitted|not a writable", log), log


def pages(machine):
    return machine.attempt("cat /var/log/pages")[1].splitlines()


def console_page(machine, page, server="/srv/server", programs="/opt/spanpulse/bin"):
    """Log in through the front, with a login that root has just made."""
    machine.sh(f"echo long-enough-password | {programs}/spanpulse logins {server} ada --ask-password")
    curl = f"curl -sSfL --cacert {server}/secrets/authority.crt -b /run/jar -c /run/jar"
    address = "https://shm.test:8443/console"
    token = re.search(r'name="token" value="(.*?)"', machine.sh(f"rm -f /run/jar; {curl} {address}/"))[1]
    machine.sh(f"{curl} -d token={token} -d name=ada -d password=long-enough-password {address}/login | wc")
    status, text = machine.attempt(f"{curl} {address}/{page}")
    assert status == 0, text
    return text


def test_new_disk():
    root = images.with_spanpulse(images.new_root())
    ports = {"tilt": "ttyS1", "bearing": "hvc0"}
    images.disk_of(add_structures(root, "/srv/sites", "/opt/spanpulse/bin", ports), "new")


def test_install():
    with Machine("installed", copy_of="new") as machine:
        machine.sh("modprobe i2c-dev; modprobe i2c-stub chip_addr=0x48")
        machine.sh(manual("server.md", "apt-get"))
        machine.sh(PROVISION)
        machine.sh(
            "cp -r /srv/server/gateways/pier /root; cd /root/pier\n" + manual("gateway.md", "install.sh")
        )
        machine.sh("sudo -u spanpulse test -w /dev/i2c-0")
        machine.power_off()


def test_first_results():
    with Machine("working", copy_of="installed") as machine:
        await_results(machine)
        raise_an_incident(machine)
        look_as_a_user(machine)
        assert_steady(machine, UNITS)
        machine.power_off()


def await_results(machine):
    observation = next_observation(machine)
    assert observation["tilt_temperature"] == approx(20, abs=0.5) == observation["bearing_temperature"]
    as_service(machine, "publish /srv/sites/pier /srv/pier.bundle")
    eventually(lambda: last(machine, "observation").get("bundle_version") == 1)
    # The service trains this one by itself, in its sandbox.
    eventually(lambda: machine.attempt("test -e /srv/sites/bridge/service/*/bundles/1.zip")[0] == 0)


def raise_an_incident(machine):
    machine.roll_degrees = 1.0
    eventually(lambda: any("tilt_roll" in page for page in pages(machine)))


def look_as_a_user(machine):
    assert "bundle 1" in machine.sh(manual("server.md", "service.env"))
    assert "version 1" in machine.sh(manual("gateway.md", "spanpulse-edge status"))
    assert "Pier" in console_page(machine, "structures/pier")


def test_reboot_and_changes():
    with Machine("changed", copy_of="working", roll_degrees=1.0) as machine:
        assert next_observation(machine)["state"] == "alarm"
        assert [page for page in pages(machine) if "cannot be read" in page] == []
        provision_again(machine)
        retire_the_bridge(machine)
        check_sensors(machine)


def provision_again(machine):
    processes = shown(machine, "MainPID", SERVER_UNITS)
    assert "is up to date" in machine.sh(PROVISION)
    assert shown(machine, "MainPID", SERVER_UNITS) == processes


def retire_the_bridge(machine):
    bridge = machine.sh("ls /srv/sites/bridge/service")
    machine.sh(f"rm -r /srv/server/gateways/{bridge}; mv /srv/sites/bridge /srv/retired")
    machine.sh(PROVISION)
    assert shown(machine, "LoadState", f"spanpulse-edge-{bridge}") == ["not-found"]
    assert last(machine, "observation", bridge)
    curl = "curl -s -o /dev/null -w %{http_code} --cacert /srv/server/secrets/authority.crt -d 'x y=1'"
    login = f"{bridge}:$(cat /srv/server/secrets/{bridge}.password)"
    assert machine.sh(f"{curl} -u {login} https://shm.test:8443/write?db={bridge}") == "401"
    assert set(shown(machine, "SubState", SERVER_UNITS)) == {"running"}


def check_sensors(machine):
    assert "tilt, answers" in machine.sh(manual("gateway.md", "spanpulse-edge check"))


def test_old_disk():
    root = add_structures(images.released_root(), "/srv/sites", "/opt/server/bin", {"tilt": "ttyS1"})
    images.disk_of(root, "old")


def test_released():
    """Version 0.1.0 by its own manual, with an incident open. Its server's folder is under /home."""
    with Machine("released", copy_of="old") as machine:
        machine.sh(f"/opt/server/bin/spanpulse provision /srv/sites/* -o {HOME_SERVER} --apply")
        machine.sh(f"cp -r {HOME_SERVER}/gateways/pier /root; cd /root/pier; sh install.sh")
        as_service(machine, "publish /srv/sites/pier /srv/pier.bundle", HOME_SERVER, "/opt/server/bin")
        eventually(lambda: last(machine, "observation", server=HOME_SERVER).get("bundle_version") == 1)
        eventually(lambda: machine.attempt("test -e /srv/sites/bridge/service/*/bundles/1.zip")[0] == 0)
        raise_an_incident(machine)
        machine.power_off()


def upgrade(machine, part, sabotage=""):
    """``sabotage`` is a command that spoils the new release first."""
    command = manual("upgrading.md", f"upgrade.py {part}").strip()
    unpack = "cd /root; rm -rf spanpulse; tar -xf /dev/vdb; cd spanpulse"
    status, output = machine.attempt(f"{unpack}\n{sabotage}\n{command} --wheels {WHEELS}")
    print(output, flush=True)
    return status, output


def standing(machine):
    answer = as_service(machine, "status /srv/sites/pier --json", HOME_SERVER, "/opt/server/bin")
    return json.loads(answer)["structures"][0]


def open_incidents(pier):
    return sorted(incident["id"] for incident in pier["incidents"])


def test_upgrade():
    with Machine("upgraded", copy_of="released", roll_degrees=1.0) as machine:
        incidents = open_incidents(standing(machine))
        assert incidents
        assert "Upgrade the server" in upgrade(machine, "gateway")[1]
        bridge = "spanpulse-edge-" + machine.sh("ls /srv/sites/bridge/service")
        machine.sh(f"systemctl stop {bridge}")
        go_back(machine, "server", "cloud/spanpulse_cloud/service/daemon.py", "scheduler.start()")
        assert shown(machine, "ActiveState", bridge) == ["inactive"]
        machine.sh(f"systemctl start {bridge}")
        assert shown(machine, "LoadState", "spanpulse-console") == ["not-found"]
        assert open_incidents(standing(machine)) == incidents
        upgrade_server(machine, incidents)
        go_back(
            machine,
            "gateway",
            "edge/spanpulse_edge/agent/monitoring.py",
            "running.enter_context(acquisition)",
        )
        upgrade_gateway(machine, incidents)
        assert_grafana_sees_its_folder(machine)
        hang_the_agent(machine)
        prepare_for_cuts(machine)  # leaving the block is the first, with everything running


def go_back(machine, part, file, line):
    """The spoilt release fails only after it has rewritten the ledger or the journal in the new format."""
    status, output = upgrade(machine, part, f"sed -i 's/{line}/raise SystemExit(1)/' {file}")
    assert status == 1 and "Its old version has been started again" in output
    assert next_observation(machine, HOME_SERVER)["state"] == "alarm"
    assert machine.sh("ls /opt").split() == ["server", "spanpulse"]


def upgrade_server(machine, incidents):
    assert upgrade(machine, "server")[0] == 0
    assert "Pier" in console_page(machine, "", HOME_SERVER, "/opt/server/bin")
    as_service(machine, "publish /srv/sites/pier /srv/pier.bundle", HOME_SERVER, "/opt/server/bin")
    eventually(lambda: last(machine, "heartbeat", server=HOME_SERVER).get("update_problem"))
    observation, pier = next_observation(machine, HOME_SERVER), standing(machine)
    assert (observation["state"], observation["bundle_version"]) == ("alarm", 1)
    assert open_incidents(pier) == incidents and "upgrade it" in pier["reason"]


def upgrade_gateway(machine, incidents):
    assert upgrade(machine, "gateway")[0] == 0
    eventually(lambda: last(machine, "observation", server=HOME_SERVER).get("bundle_version") == 2)
    observation, pier = next_observation(machine, HOME_SERVER), standing(machine)
    assert observation["state"] == "alarm"
    assert open_incidents(pier) == incidents and "upgrade it" not in pier["reason"]
    assert machine.sh("ls /opt").split() == ["server", "spanpulse"]


def assert_grafana_sees_its_folder(machine):
    """Debian has no Grafana. This unit hides /home as Grafana's own does, and gets our drop-in."""
    look = f"ExecStart=test -r {HOME_SERVER}/grafana/datasources/spanpulse.yaml"
    unit = f"[Service]\nType=oneshot\nUser=nobody\nProtectHome=true\n{look}\n"
    machine.write("/etc/systemd/system/grafana-server.service", unit)
    machine.sh("systemctl daemon-reload; systemctl start grafana-server")


def hang_the_agent(machine):
    """The watchdog's five minutes are cut to 20 seconds until the next boot."""
    assert set(shown(machine, "SubState", UNITS)) == {"running"}
    assert shown(machine, "WatchdogUSec", "spanpulse-edge") == ["5min"]
    machine.sh("mkdir /run/systemd/system/spanpulse-edge.service.d")
    machine.write("/run/systemd/system/spanpulse-edge.service.d/soon.conf", "[Service]\nWatchdogSec=20\n")
    machine.sh("systemctl daemon-reload; systemctl restart spanpulse-edge")
    machine.sh("systemctl kill --signal=STOP spanpulse-edge")
    eventually(lambda: machine.attempt("systemctl show -p NRestarts spanpulse-edge")[1] == "NRestarts=1")
    machine.sh("journalctl -b -u spanpulse-edge | grep 'Watchdog timeout'")
    assert next_observation(machine, HOME_SERVER)["state"] == "alarm"


LIGHT_BOOT = """#!/bin/sh
exec <>/dev/ttyS2 >&0
stty raw -echo clocal
chown spanpulse /dev/ttyS1
export OPENBLAS_NUM_THREADS=1
exec setpriv --reuid=spanpulse /opt/spanpulse/bin/python /usr/local/lib/agent_alone.py /var/lib/spanpulse
"""


def prepare_for_cuts(machine):
    machine.write("/light-boot", LIGHT_BOOT)
    machine.sh("chmod +x /light-boot")
    machine.sh("""sed -i 's/"1s"/"0.5s"/; /^window/s/5s/1s/' /var/lib/spanpulse/site.toml""")
    machine.sh("systemctl disable spanpulse-serve spanpulse-console; sync")  # the last boot needs neither
    next_observation(machine, HOME_SERVER)
    BEFORE_THE_CUTS.write_text(json.dumps(history(machine)))


def history(machine):
    incidents = machine.rows("pier", "SELECT * FROM incident WHERE kind = 'structure'", HOME_SERVER)
    times_ms = [row["time"] for row in machine.rows("pier", "SELECT state FROM observation", HOME_SERVER)]
    return times_ms, [row["time"] for row in incidents if row["open"]]


def test_power_cuts():
    """These hit the agent alone, which boots much sooner."""
    chance, committed_ms = random.Random(0), set()
    for cut in range(1, POWER_CUTS):
        with Machine("cut", copy_of=cut == 1 and "upgraded", roll_degrees=1.0, init="/light-boot") as machine:
            committed_ms |= {round(1000 * float(machine.read_line())) for _ in range(chance.randint(1, 3))}
            time.sleep(chance.random() * (cut % 2))  # every other cut comes right after a commit
        print(f"Cut {cut + 1}: {len(committed_ms)} windows were committed.", flush=True)
    with Machine("cut", roll_degrees=1.0) as machine:
        assert_nothing_lost(machine, committed_ms)


def assert_nothing_lost(machine, committed_ms):
    stored_ms, incidents = json.loads(BEFORE_THE_CUTS.read_text())
    observation = next_observation(machine, HOME_SERVER)
    assert (observation["state"], observation["bundle_version"]) == ("alarm", 2)
    eventually(lambda: {*stored_ms, *committed_ms} <= set(history(machine)[0]))
    assert history(machine)[1] == incidents != []
    assert last(machine, "heartbeat", server=HOME_SERVER)["journal_rescues"] == 0
