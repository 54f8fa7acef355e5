"""TLS between the server and Postgres."""

import subprocess

import pytest
from postgres import running_cluster
from server import Server, StartFailed


def make_certificate(folder, name, *options):
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "2", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificate(folder, "root")
    make_certificate(folder, "other-root")
    extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=critical,CA:FALSE"]
    make_certificate(folder, "database", "-CA", "root.crt", "-CAkey", "root.key", *extensions)
    return folder


@pytest.fixture(scope="module")
def cluster(certificates):
    with running_cluster(certificates / "database.crt", certificates / "database.key") as cluster:
        yield cluster


def verified_url(cluster, host, root):
    return f"{cluster.url(host)}?sslmode=verify-full&sslrootcert={root}"


def test_every_connection_is_encrypted(cluster, certificates, tmp_path):
    with Server(tmp_path, verified_url(cluster, "localhost", certificates / "root.crt")) as server:
        server.check_serving()
        query = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'regimen'"
        assert set(cluster.query(query)) == {"t"}


@pytest.mark.parametrize(
    ("host", "root"), [("localhost", "other-root.crt"), ("127.0.0.1", "root.crt")], ids=["wrong root", "wrong name"]
)
def test_a_certificate_that_does_not_verify_is_refused(cluster, certificates, tmp_path, host, root):
    url = verified_url(cluster, host, certificates / root)
    with pytest.raises(StartFailed, match="certificate"), Server(tmp_path, url):
        pass


def test_a_database_without_tls_is_refused(certificates, tmp_path):
    with running_cluster() as plain:
        url = verified_url(plain, "localhost", certificates / "root.crt")
        with pytest.raises(StartFailed, match="TLS"), Server(tmp_path, url):
            pass
