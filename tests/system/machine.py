"""A virtual machine with no network card, a root shell, and emulated tiltmeters on two serial ports."""

import json
import shlex
import socket
import subprocess
import tempfile
import threading
import time
from base64 import b64decode, b64encode
from contextlib import suppress

import numpy as np

from spanpulse.units import GRAVITY
from spanpulse_edge.emulators.physics import at_rest
from spanpulse_edge.emulators.serial_devices import EmulatedWitMotion, ModbusDevices
from system.images import FOLDER, debian, run, source_archive

PATIENCE_S = 1200
_MODBUS_REQUEST_BYTES = 8


class Machine:
    """Within its block it runs, on the disk of this name. Leaving the block cuts its power."""

    def __init__(self, name, *, copy_of=None, roll_degrees=0.0, init=None):
        self.disk, self.log = FOLDER / f"{name}.img", FOLDER / f"{name}.log"
        self.roll_degrees, self._init = roll_degrees, init
        if copy_of:
            run("cp", "--sparse=always", FOLDER / f"{copy_of}.img", self.disk)

    def __enter__(self):
        self._sockets = tempfile.TemporaryDirectory()
        listeners = {name: socket.socket(socket.AF_UNIX) for name in ("ttyS1", "hvc0", "shell")}
        for name, listener in listeners.items():
            listener.bind(f"{self._sockets.name}/{name}")
            listener.listen()
            listener.settimeout(60)
        self._qemu = subprocess.Popen(self._command(listeners), stdin=subprocess.DEVNULL)
        try:
            lines = {name: listener.accept()[0] for name, listener in listeners.items()}
            for name in ("ttyS1", "hvc0"):
                threading.Thread(target=self._tiltmeter, args=(lines[name],), daemon=True).start()
            lines["shell"].settimeout(PATIENCE_S)
            self._shell = lines["shell"].makefile("rwb")
            if not self._init:
                self._await_boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, failure=None, *_):
        if failure and not self._init:
            with suppress(Exception):
                print(self.attempt("journalctl -b -u 'spanpulse-*' -n 120 --no-hostname; sync")[1])
        self._qemu.kill()
        self._qemu.wait()
        self._sockets.cleanup()

    def attempt(self, script):
        """The exit status and the output of a script, which stops at the first command that fails."""
        self._shell.write(b64encode(script.encode()) + b"\n")
        self._shell.flush()
        status, _, output = self.read_line().partition(" ")
        return int(status), b64decode(output).decode(errors="replace").strip()

    def sh(self, script):
        started_s = time.monotonic()
        status, output = self.attempt(script)
        print(f"# {script.strip()}\n{output[-1500:]}\n[{time.monotonic() - started_s:.0f} s]", flush=True)
        assert status == 0, output
        return output

    def write(self, path, text):
        assert self.attempt(f"printf %s {shlex.quote(text)} >{path}") == (0, "")

    def read_line(self):
        line = self._shell.readline()
        assert line, f"The machine has stopped; see {self.log}."
        return line.decode().strip("\r\n")

    def rows(self, database, query, server="/srv/server"):
        login = f'"spanpulse.admin:$(cat {server}/secrets/spanpulse.admin.password)"'
        address = f"'http://127.0.0.1:8086/query?db={database}&epoch=ms'"
        status, answer = self.attempt(
            f"curl -sfGu {login} {address} --data-urlencode {shlex.quote('q=' + query)}"
        )
        series = [] if status else json.loads(answer)["results"][0].get("series", [])
        return [dict(zip(one["columns"], row, strict=True)) for one in series for row in one["values"]]

    def power_off(self):
        self._shell.write(b64encode(b"systemctl poweroff") + b"\n")
        self._shell.flush()
        self._qemu.wait(PATIENCE_S)

    def _await_boot(self):
        while not self.read_line().endswith("ready"):
            pass
        assert self.sh("systemctl is-system-running --wait || systemctl --failed") == "running"

    def _command(self, sockets):
        boot = debian() / "boot"
        options = (
            "root=/dev/vda rw console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check panic=-1"
        )
        return [
            *(
                "qemu-system-x86_64",
                "-accel",
                "tcg",
                "-cpu",
                "Nehalem",
                "-m",
                "512" if self._init else "2500",
            ),
            *("-no-reboot", "-nodefaults", "-display", "none", "-nic", "none", "-device", "virtio-rng-pci"),
            *("-kernel", next(boot.glob("vmlinuz-*")), "-initrd", next(boot.glob("initrd.img-*"))),
            *("-append", f"{options} init={self._init}" if self._init else options),
            *("-drive", f"file={self.disk},format=raw,if=virtio,cache=unsafe"),  # the host stays up
            *("-drive", f"file={source_archive()},format=raw,if=virtio,readonly=on"),
            *(
                f
                for name in sockets
                for f in ("-chardev", f"socket,id={name},path={self._sockets.name}/{name}")
            ),
            *("-serial", f"file:{self.log}", "-serial", "chardev:ttyS1", "-serial", "chardev:shell"),
            *("-device", "virtio-serial-pci", "-device", "virtconsole,chardev=hvc0"),
        ]

    def _tiltmeter(self, line):
        random, sensor = np.random.default_rng(0), EmulatedWitMotion(precise=True)
        device, heard = ModbusDevices({0x50: sensor}), b""
        with suppress(OSError), line:
            while byte := line.recv(1):
                heard = (heard + byte)[-_MODBUS_REQUEST_BYTES:]
                roll, pitch = np.radians(random.normal([self.roll_degrees, 0], 0.003))
                sensor.motion = at_rest(GRAVITY * np.array([-np.sin(pitch), np.sin(roll), np.cos(roll)]))
                sensor.temperature = random.normal(20, 0.05)
                if answer := device(heard):
                    line.sendall(answer)


def eventually(condition):
    """Wait for it to give something true, and return that."""
    deadline_s = time.monotonic() + PATIENCE_S / 2
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "It did not happen in time."
        time.sleep(5)
    return found
