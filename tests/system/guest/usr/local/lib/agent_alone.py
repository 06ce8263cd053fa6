"""The agent, without systemd. It prints the time of each window that is committed."""

import sys
from pathlib import Path

from spanpulse.settings.site import load_site
from spanpulse_edge.agent.agent import Agent

Agent(load_site(Path(sys.argv[1]))).run(on_window=lambda judged: print(judged.time_s, flush=True))
