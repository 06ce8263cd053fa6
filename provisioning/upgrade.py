"""Upgrades a server or a gateway to this folder's Spanpulse: sudo python3 provisioning/upgrade.py --help"""

from pathlib import Path

from spanpulse_provisioning.upgrade.command import main

main(release=Path(__file__).resolve().parents[1])
