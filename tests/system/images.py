"""Disks with a new Debian on them. Python's packages are installed in a chroot, since the guest is slow."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

PROJECT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("SPANPULSE_SYSTEM_FOLDER", PROJECT / "build/system"))
RELEASED = "b18754f"
WHEELS = "/srv/wheels"
PIP = f"pip install --quiet --no-index --find-links {WHEELS}"

_PACKAGES = "linux-image-amd64,systemd-sysv,udev,dbus,kmod,sudo,curl,python3-venv"
# What the released server used of its one extra. torch and the climate libraries would only fill the disk.
_RELEASED_SERVICE = "apprise grafana-foundation-sdk matplotlib onnx pyyaml scikit-learn statsmodels tomlkit"


def manual(page, phrase):
    """The one block of commands on this page that has the phrase."""
    blocks = re.findall(r"^```console\n(.*?)^```", (PROJECT / "docs" / page).read_text(), re.M | re.S)
    [block] = [block for block in blocks if phrase in block]
    return block


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, **options)


def in_chroot(root, script):
    run("env", "-i", "PATH=/usr/sbin:/usr/bin", "OPENBLAS_NUM_THREADS=1", "chroot", root, "sh", "-ec", script)


def kept(make):
    """A folder named after the function, which is made only if it is not there from an earlier run."""

    def folder():
        done, partial = FOLDER / make.__name__, FOLDER / "partial" / make.__name__
        if not done.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.parent.mkdir(parents=True, exist_ok=True)
            make(partial)
            partial.rename(done)
        return done

    return folder


@kept
def debian(root):
    """InfluxDB and nginx are only downloaded, so that the manual's `apt-get install` runs in the guest."""
    run(
        *("mmdebstrap", "--variant=minbase", "--skip=cleanup/apt", f"--include={_PACKAGES}"),
        f'--essential-hook=cp -r --no-preserve=all "{Path(__file__).parent}/guest/." "$1"',
        '--customize-hook=chroot "$1" apt-get clean',
        '--customize-hook=chroot "$1" apt-get install --yes --download-only influxdb nginx-light',
        '--customize-hook=chroot "$1" systemctl enable test-shell test-pager',
        '--customize-hook=chroot "$1" systemctl mask getty-static serial-getty@ apt-daily.timer',
        '--customize-hook=echo "127.0.0.1 localhost shm.test $(cat "$1/etc/hostname")" >"$1/etc/hosts"',
        *("bookworm", root),
    )


@kept
def released_source(folder):
    folder.mkdir()
    archive = run("git", "-C", PROJECT, "archive", RELEASED, capture_output=True).stdout
    run("tar", "-x", "-C", folder, input=archive)


@kept
def wheels(folder):
    for source, wanted in (
        (released_source(), [released_source(), *_RELEASED_SERVICE.split()]),
        (PROJECT, [f"{PROJECT}[console]", "hatchling"]),
    ):
        pip = (
            sys.executable,
            "-m",
            "pip",
            "download",
            "--quiet",
            "--only-binary=:all:",
            "--python-version=3.11",
        )
        run(*pip, "--dest", folder, "--constraint", source / "constraints.txt", *wanted)


def _new_root(root):
    run("cp", "-a", debian(), root)
    run("cp", "-al", wheels(), f"{root}{WHEELS}")


@kept
def new_root(root):
    _new_root(root)


@kept
def released_root(root):
    """The server has an environment of its own, so that it can be upgraded before the gateway."""
    _new_root(root)
    run("cp", "-a", released_source(), root / "root/released")
    (policy := root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # starts nothing here
    policy.chmod(0o755)
    in_chroot(root, "apt-get install influxdb nginx-light; systemctl disable influxdb nginx")
    policy.unlink()
    for environment, more in (("/opt/spanpulse", ""), ("/opt/server", _RELEASED_SERVICE)):
        in_chroot(root, f"python3 -m venv {environment}; {environment}/bin/{PIP} /root/released {more}")


def source_archive():
    """The checkout as it is now. The guest gets it as a second disk."""
    listing = "git", "-C", PROJECT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    names = run(*listing, capture_output=True, text=True).stdout.split("\0")
    with tarfile.open(FOLDER / "source.tar", "w") as archive:
        for name in names:
            if (PROJECT / name).is_file():
                archive.add(PROJECT / name, f"spanpulse/{name}")
    return FOLDER / "source.tar"


def with_spanpulse(root):
    shutil.rmtree(root / "root/spanpulse", ignore_errors=True)
    run("tar", "-xf", source_archive(), "-C", root / "root")
    offline = f"export PIP_QUIET=1 PIP_NO_INDEX=1 PIP_FIND_LINKS={WHEELS}"
    in_chroot(root, f"{offline}; cd /root/spanpulse\n{manual('server.md', 'pip install')}")
    return root


def disk_of(root, name):
    disk = FOLDER / f"{name}.img"
    disk.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "6G")
    return disk
