"""The time and memory of child processes, on Linux."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from time import perf_counter, sleep
from typing import Any

import psutil

from harness.regimen import BENCHES


def memory_mb(pid: int, field: str) -> float:
    """`VmRSS` is what is resident now and `VmHWM` its peak. A process that has ended has none."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return 0.0
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))


def family_memory_mb(pid: int, field: str) -> float:
    children = psutil.Process(pid).children(recursive=True)
    return memory_mb(pid, field) + sum(memory_mb(child.pid, field) for child in children)


def forget_peak_memory(pid: int) -> None:
    """Lowers `VmHWM` to what is resident now."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def processor_seconds(pid: int) -> list[float]:
    """What has been used so far by this process, by our children that have ended, and by all the rest."""
    machine, own = psutil.cpu_times(), psutil.Process(pid).cpu_times()
    busy = machine.user + machine.nice + machine.system + machine.irq + machine.softirq
    parts = [own.user + own.system, os.times().children_user + os.times().children_system]
    return [*parts, busy - sum(parts)]


def disk_reads_mb(pid: int) -> float:
    return float(psutil.Process(pid).io_counters().read_bytes) / 1e6


@dataclass(frozen=True)
class Finished:
    printed: Any
    seconds: float
    peak_mb: float


def run_measured(command: list[str]) -> Finished:
    """Runs a command that prints JSON."""
    peaks = [0.0]

    # The kernel's own figure at exit would include this script's memory, which the child holds until its exec.
    def watch() -> None:
        while child.returncode is None:
            peaks.append(memory_mb(child.pid, "VmHWM"))
            sleep(0.01)

    started = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=BENCHES) as child:
        Thread(target=watch, daemon=True).start()
        printed, errors = child.communicate()
    seconds = perf_counter() - started
    if child.returncode:
        sys.exit(f"{' '.join(command)} failed: {errors.decode()}")
    return Finished(json.loads(printed), seconds, max(peaks))


def run_self_timed(command: list[str]) -> Finished:
    """Runs a command that prints its own `seconds`, which leave out its start."""
    run = run_measured(command)
    return Finished(run.printed, run.printed["seconds"], run.peak_mb)


def run_peer(module: str, *arguments: object) -> Finished:
    return run_self_timed([sys.executable, "-m", f"peers.{module}", *map(str, arguments)])
