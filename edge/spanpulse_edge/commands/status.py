"""``spanpulse-edge status``"""

from spanpulse.terminal import print_json, print_table
from spanpulse_edge.commands.options import AsJson, SiteFile


def status(site_file: SiteFile, as_json: AsJson = False) -> None:
    """Show the state of the structure, and the health of this gateway."""
    from spanpulse.settings.site import load_site
    from spanpulse_edge.agent.status import gateway_status
    from spanpulse_edge.updates import RemoteSettings

    found = gateway_status(RemoteSettings(load_site(site_file)).in_force())
    if as_json:
        print_json(found.document())
    else:
        print_table([found.structure, ""], found.lines())
