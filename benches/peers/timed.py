"""A peer's work in a process of its own, so that its memory can be measured. Imports are not timed.

Run as `python -m peers.timed TASK TABLE ARGUMENTS...`; prints JSON. Each task imports only what it needs.
"""

import io
import json
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from peers.diseases import DISEASES
from peers.logs import Logs, encode


def train(table: Path, simulator: str, threads: str) -> dict[str, Any]:
    import torch

    from peers.mixture import Fit

    torch.set_num_threads(int(threads))
    torch.manual_seed(0)
    started, logs = perf_counter(), Logs.read(DISEASES[simulator], table)
    contexts, rewards = encode(logs.disease, logs.context).swapaxes(0, 1), -logs.outcomes.T
    fit = Fit(contexts, logs.treatments.T, rewards, seen=np.ones(rewards.shape, bool))
    return {"seconds": perf_counter() - started, "log_loss": fit.held_out_log_loss}


def simulate(table: Path, simulator: str, peer: str, patients: str, rounds: str) -> dict[str, Any]:
    from peers.cohort import Cohort
    from peers.tuning import PEERS, chosen_settings

    logs = Logs.read(DISEASES[simulator], table)
    policy = PEERS[peer].make(logs, chosen_settings()[simulator][peer], int(patients))
    started = perf_counter()
    Cohort(logs.disease, int(patients), seed=0).cumulative_regret(policy, int(rounds))
    return {"seconds": perf_counter() - started}


def read(table: Path, engine: str) -> dict[str, Any]:
    # The first use of an engine imports it.
    pd.read_csv(io.BytesIO(b"patient\n1\n"), engine=engine)
    started = perf_counter()
    pd.read_csv(table, engine=engine).sort_values(["patient", "visit"])
    return {"seconds": perf_counter() - started}


if __name__ == "__main__":
    task, table, *arguments = sys.argv[1:]
    print(json.dumps(globals()[task](Path(table), *arguments)))
