import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["support.influx", "support.browser", "support.released"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest file goes first, or it would run alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_manual.py")


@pytest.fixture(scope="session")
def data():
    """The folder of public records, which is not part of the project."""
    folder = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no public records in {folder}; set SPANPULSE_DATA")
    return folder
