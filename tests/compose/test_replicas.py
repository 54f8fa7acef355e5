"""Two replicas act as one service."""

import time

from client import PATIENTS, wait_for
from stack import REPLICAS, REPOSITORY, Stack


def test_replicas_that_start_together_migrate_once(replicas: Stack) -> None:
    replicas.docker("stop", *REPLICAS)
    replicas.sql("DROP DATABASE regimen WITH (FORCE)", "postgres")
    replicas.sql("CREATE DATABASE regimen OWNER regimen", "postgres")
    # Both wait for their first connection, and get it at the same moment.
    replicas.docker("pause", "postgres")
    try:
        replicas.docker("start", *REPLICAS)
        time.sleep(0.5)
    finally:
        replicas.docker("unpause", "postgres")
    replicas.wait_until_ready()

    # A replica that lost the race and died would be ready too, after Docker restarted it.
    assert [replicas.inspect(replica)["RestartCount"] for replica in REPLICAS] == [0, 0]
    migrations = len(list((REPOSITORY / "migrations/postgres").glob("*.sql")))
    assert replicas.sql("SELECT count(*) FROM _sqlx_migrations WHERE success") == str(migrations)
    first, second = (replicas.admin(replica).items("/v1/programs") for replica in REPLICAS)
    assert first == second and "alzheimer" in [program["name"] for program in first]


def test_an_activation_reaches_the_other_replica_at_once(replicas: Stack) -> None:
    first, second = map(replicas.admin, REPLICAS)
    models = [first.call("GET", f"/v1/programs/{name}")["model"] for name in ("alzheimer", "alzheimer-thesis")]
    assert models[0] != models[1]
    for turn, (admin, other) in enumerate([(first, second), (second, first), (first, second)]):
        model = models[turn % 2]
        admin.call("PUT", "/admin/programs/switched", {"model": model, "accept_changes": True})
        for replica in (other, admin):
            path = f"/v1/programs/switched/patients/p-{turn}-{replica.port}/recommendations"
            assert replica.call("POST", path, {"context": {}})["model"] == model


def test_the_proxy_uses_both_replicas_and_hides_a_stopped_one(replicas: Stack) -> None:
    proxy = replicas.admin("proxy")

    def both_answer() -> bool:
        requests = [proxy.send("GET", "/v1/programs").headers["X-Request-Id"] for _ in range(4)]
        return all(any(request in log for request in requests) for log in map(replicas.log, REPLICAS))

    wait_for("both replicas to answer", both_answer)
    replicas.docker("stop", "regimen")
    statuses = [proxy.send("POST", f"{PATIENTS}/hidden-{n}/recommendations", {"context": {}}).status for n in range(6)]
    assert statuses == [201] * 6
    replicas.docker("start", "regimen")
    wait_for("the proxy to take the replica back", both_answer)


def test_the_proxy_passes_an_upload_of_nearly_the_limit(replicas: Stack) -> None:
    proxy, rows, unused = replicas.admin("proxy"), 25_000, b"x" * 10_600
    lines = (b"%d,%d,%s\n" % (row % 2, row % 37, unused) for row in range(rows))
    table = b"drug,score,note\n" + b"".join(lines)
    assert 250 << 20 < len(table) < 256 << 20
    answer = proxy.send("POST", "/admin/datasets?treatment=drug&outcome=score&goal=minimize&features=", table, 120)
    assert answer.status == 201, answer.body
    assert answer.body["visits"] == rows
