"""A throwaway Postgres cluster on a free loopback port."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from processes import children_of
from server import free_port

# Postgres refuses to run as root.
OWNER = "postgres" if os.geteuid() == 0 else None


def programs_folder():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("Postgres is not installed")
    return Path(found).resolve().parent


class Cluster:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def url(self, host="127.0.0.1"):
        return f"postgres://postgres@{host}:{self.port}/postgres"

    def run(self, program, *arguments):
        command = [programs_folder() / program, *arguments]
        return subprocess.run(
            command, user=OWNER, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def query(self, sql):
        return self.run("psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", sql, self.url()).split()

    @contextlib.contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        postmaster = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        # First, so that it starts no more.
        os.kill(postmaster, signal.SIGSTOP)
        children = children_of(postmaster)
        try:
            for child in children:
                os.kill(child, signal.SIGSTOP)
            yield
        finally:
            for process in [*children, postmaster]:
                os.kill(process, signal.SIGCONT)

    def give(self, path):
        path.chmod(0o700)
        if OWNER:
            shutil.chown(path, OWNER)


@contextlib.contextmanager
def running_cluster(certificate=None, key=None):
    """With a certificate it offers TLS, and still takes plain connections."""
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        cluster.give(cluster.folder)
        cluster.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "data")
        settings = f"-p {cluster.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        if certificate:
            for source, name in [(certificate, "server.crt"), (key, "server.key")]:
                cluster.give(Path(shutil.copy(source, cluster.folder / "data" / name)))
            settings += " -c ssl=on"
        cluster.run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", "--options", settings)
        try:
            yield cluster
        finally:
            cluster.run("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=immediate")
