"""Sending the journal and the kept raw files to the server. No failure here stops monitoring."""

from spanpulse_edge.upload.continuity import Continuity
from spanpulse_edge.upload.link import Link, server_problem

__all__ = ["Continuity", "Link", "server_problem"]
