"""``spanpulse provision``: the set-up of a server and its gateways."""

import getpass
import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.errors import SpanpulseError
from spanpulse.terminal import say
from spanpulse_cloud.options.common import SiteFiles
from spanpulse_provisioning.addresses import CONSOLE_PORT

_START_S = 120


def provision(
    sites: SiteFiles,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The server's folder.")],
    apply: Annotated[
        bool, Option("--apply", help="Also start the services, and create databases and users.")
    ] = False,
    systemd: Annotated[bool, Option(help="With --apply as root: install and start the units.")] = True,
    user: Annotated[
        str | None, Option(help="Who runs the services. Default: you, or 'spanpulse' for root.")
    ] = None,
    influx_port: Annotated[int, Option(min=1, max=65533, help="InfluxDB's port, on loopback.")] = 8086,
    port: Annotated[int, Option(min=1, max=65535, help="The front's port, where no site names one.")] = 8443,
    console_port: Annotated[int, Option(min=1, max=65535, help="The console's, on loopback.")] = CONSOLE_PORT,
    grafana_port: Annotated[int, Option(min=1, max=65535, help="Grafana's, on loopback.")] = 3000,
    console_host: Annotated[
        str | None, Option(metavar="NAME", help="The name that people use. Default: the gateways' one.")
    ] = None,
    console_certificate: Annotated[
        Path | None, Option(metavar="FILE", help="A certificate for that name, which phones trust.")
    ] = None,
    console_key: Annotated[Path | None, Option(metavar="FILE", help="Its private key.")] = None,
) -> None:
    """Write the set-up of InfluxDB, nginx, the console, Grafana, systemd and Compose."""
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.publishing import note_provisioned, prepare_repository
    from spanpulse_provisioning import influxdb
    from spanpulse_provisioning.deployment import ConsoleSetup, Deployment
    from spanpulse_provisioning.setup_files import write_setup

    is_root = os.name == "posix" and os.geteuid() == 0
    user = user or ("spanpulse" if is_root else getpass.getuser())
    loaded = tuple(sorted(map(load_site, sites), key=lambda site: site.id))
    programs = Path(sysconfig.get_path("scripts"))
    tls = (path and path.absolute() for path in (console_certificate, console_key))
    console = ConsoleSetup(console_port, grafana_port, console_host and console_host.lower(), *tls)
    deployment = Deployment(loaded, output.resolve(), user, programs, influx_port, port, console)
    for site in loaded:
        prepare_repository(site)
        note_provisioned(site)
    changed = write_setup(deployment)
    print(f"Updated {len(changed)} files in {output}." if changed else f"{output} is up to date.")
    for gateway in deployment.gateways:
        where = "runs on this box" if gateway.on_this_box else "needs a copy of this folder"
        print(f"  {output / 'gateways' / gateway.id}: {gateway.site.structure.name} {where}")
        if not gateway.site.sensors:
            say(f"{gateway.site.path} has no [[sensors]] for its gateway; add them, and run this again.")
    print(f"The console is at {deployment.console_url}/. Add a person: spanpulse logins {output} NAME")
    if not apply:
        say("Nothing has been started. Run this again as root with --apply.")
        return
    installs = systemd and is_root and Path("/run/systemd/system").is_dir()
    if installs and subprocess.run(["sh", deployment.folder / "install.sh"]).returncode:
        raise SpanpulseError(f"{output / 'install.sh'} failed; its own message is above.")
    influxdb.apply(deployment, _START_S if installs else 0)
    print(f"InfluxDB at {deployment.influx_url} has its databases and users.")
    if installs:
        say("`systemctl status 'spanpulse-*'` shows the services.")
    else:
        say(f"No units were installed. Use `sudo sh {output / 'install.sh'}`, or {output / 'compose.yaml'}.")
