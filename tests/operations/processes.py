"""Other processes, as /proc shows them."""

import contextlib
from pathlib import Path


def state_and_parent(process):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state, parent = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return None, None


def is_running(process):
    return state_and_parent(process)[0] not in (None, "Z", "X")


def children_of(parent):
    """With those that have ended and that it has not waited for."""
    processes = (int(folder.name) for folder in Path("/proc").iterdir() if folder.name.isdigit())
    return [process for process in processes if state_and_parent(process)[1] == parent]
