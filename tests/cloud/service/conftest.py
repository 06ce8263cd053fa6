import pytest

from support.installation import installations


@pytest.fixture(scope="session")
def _structures(request, tmp_path_factory):
    count = sum("install" in test.fixturenames for test in request.session.items)
    with installations(tmp_path_factory.mktemp("installations"), count) as structures:
        yield structures


@pytest.fixture
def install(_structures, monkeypatch):
    """``install(days, seed)`` gives this test its own structure, on a server that all share."""
    server, install = _structures
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return install
