import pytest
from postgres import running_cluster
from server import BINARY, Server


def pytest_sessionstart():
    if not BINARY.is_file():
        raise pytest.UsageError(f"{BINARY} is missing; run `cargo build`, or set REGIMEN_BINARY")


@pytest.fixture
def server(tmp_path):
    """A fresh server on SQLite. Whatever the test does to it, it must go on serving."""
    with Server(tmp_path) as server:
        yield server
        server.check_serving()


@pytest.fixture(params=["sqlite", "postgres"])
def server_on_each_database(request, tmp_path):
    if request.param == "sqlite":
        yield request.getfixturevalue("server")
        return
    with running_cluster() as cluster, Server(tmp_path, cluster.url()) as server:
        yield server
        server.check_serving()
