"""Backup and restore, by the manual's commands."""

import os
from pathlib import Path

from client import PATIENTS
from manual import follow
from stack import Stack
from writer import Writer


def test_a_live_backup_restores_in_place_and_on_a_new_machine(replicas: Stack, tmp_path: Path) -> None:
    admin, question = replicas.admin("regimen"), {"context": {"tau": 400}}
    Writer(admin, "kept").write_patient("kept")
    Writer(admin, "erased").write_patient("erased")
    open_answer = admin.call("POST", f"{PATIENTS}/kept/recommendations", question)
    chart, models = admin.call("GET", f"{PATIENTS}/kept"), admin.items("/admin/models")

    follow(replicas, "Back up", home=tmp_path)
    (backup,) = (tmp_path / "regimen-backups").iterdir()
    assert (backup.stat().st_uid, backup.stat().st_mode & 0o777) == (os.getuid(), 0o600)
    admin.call("POST", f"{PATIENTS}/too-late/recommendations", question)
    admin.call("PATCH", f"{PATIENTS}/kept/visits/1", {"outcome": 3})
    admin.call("DELETE", f"{PATIENTS}/erased")

    def restore_and_check() -> None:
        follow(replicas, "Restore", home=tmp_path, backup=backup.name)
        restored = replicas.admin("regimen")
        assert restored.call("GET", f"{PATIENTS}/kept") == chart
        assert restored.items("/admin/models") == models
        assert restored.send("GET", f"{PATIENTS}/too-late").status == 404
        assert restored.call("POST", f"{PATIENTS}/kept/recommendations", question) == open_answer
        assert restored.send("POST", f"{PATIENTS}/new/recommendations", question).status == 201

    # The second time, the erasure is known only from the first restore.
    for _ in range(2):
        restore_and_check()
        assert admin.send("GET", f"{PATIENTS}/erased").status == 404
    assert replicas.secret("admin_tokens") == admin.token
    replicas.remove()
    restore_and_check()
    assert replicas.secret("admin_tokens") != admin.token
    # As the manual warns, nothing on a new machine knows of the erasure.
    assert replicas.admin("regimen").send("GET", f"{PATIENTS}/erased").status == 200


def test_a_user_other_than_root_can_back_up(replicas: Stack) -> None:
    replicas.compose("run", "--rm", "--no-deps", "--user", "1234:1234", "regimen", "backup", "/tmp/backup.db")
