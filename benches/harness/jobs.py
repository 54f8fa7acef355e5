"""regimen's bulk work, each piece in a new process so that the peak memory is its own."""

from pathlib import Path
from time import perf_counter

from harness.processes import Finished, run_measured
from harness.regimen import Regimen
from harness.servers import PROGRAM, Server, regimen_server
from harness.tables import meaning_of, upload_path


def send_table(server: Server, table: Path) -> Finished:
    path, content = upload_path(table), table.read_bytes()
    started = perf_counter()
    return Finished(server.call("POST", path, content), perf_counter() - started, server.peak_mb())


def upload(regimen: Regimen, table: Path) -> Finished:
    with regimen_server(regimen) as server:
        return send_table(server, table)


def train_over_http(regimen: Regimen, table: Path) -> Finished:
    with regimen_server(regimen) as server:
        sent, started = send_table(server, table), perf_counter()
        job = server.wait_for_job(server.call("POST", "/admin/train", {"dataset": sent.printed["id"]}))
        return Finished(job["result"], sent.seconds + perf_counter() - started, server.peak_mb())


def train(regimen: Regimen, table: Path) -> Finished:
    return run_measured(regimen.command("train", table, output=checkpoint_of(table), **meaning_of(table)))


def checkpoint_of(table: Path) -> Path:
    return table.with_suffix(".safetensors")


def simulate(regimen: Regimen, model: Path, patients: int, rounds: int) -> Finished:
    sizes = {"patients": patients, "rounds": rounds, "baselines": []}
    return run_measured(regimen.command("simulate", simulator=PROGRAM, model=model, output=model.parent, **sizes))


def simulate_without_a_model(regimen: Regimen, patients: int, rounds: int) -> Finished:
    """The simulator's own clinicians choose, so nearly all the time is the simulator's and the scoring's."""
    sizes = {"patients": patients, "rounds": rounds, "baselines": "logged_care"}
    return run_measured(regimen.command("simulate", simulator=PROGRAM, output=regimen.new_folder(), **sizes))
