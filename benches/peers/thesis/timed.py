"""Steps of the thesis's network in PyTorch and ONNX Runtime, on random values. Imports are not timed.

Run as `python -m peers.thesis.timed TASK SIZES...`; prints JSON. Each task imports only what it needs.
"""

import json
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from peers.thesis import encoder_width


def median_seconds(step: Callable[[], object], repeats: int, samples: int = 30, warm_up: int = 5) -> float:
    """Each sample repeats the step, so that reading the clock costs nothing."""
    times = []
    for _ in range(warm_up + samples):
        started = perf_counter()
        for _ in range(repeats):
            step()
        times.append((perf_counter() - started) / repeats)
    return median(times[warm_up:])


def train(inputs: int, treatments: int, threads: int) -> dict[str, Any]:
    import torch

    from peers.thesis.network import Thesis

    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    network, size = Thesis(inputs, treatments, width=300, latent_size=500), (6, 128)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, fused=True)
    rows, rewards = torch.randn(*size, encoder_width(inputs, treatments)), torch.randn(*size, treatments)
    contexts, seen = rows[..., :inputs].contiguous(), torch.eye(treatments)[torch.randint(treatments, size)]

    def step() -> None:
        optimiser.zero_grad()
        network.loss(rows, contexts, seen, rewards).backward()
        optimiser.step()

    return {"seconds": median_seconds(step, repeats=1)}


def infer(inputs: int, treatments: int, width: int, threads: int) -> dict[str, Any]:
    """With every optimisation, and buffers that are bound once."""
    import onnxruntime

    from peers.thesis.graph import step_graph

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    graph = step_graph(inputs, treatments, width, latent=100)
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    binding, random = session.io_binding(), np.random.default_rng(0)
    ends = {binding.bind_ortvalue_input: session.get_inputs(), binding.bind_ortvalue_output: session.get_outputs()}
    buffers = []
    for bind, arguments in ends.items():
        for argument in arguments:
            buffers.append(onnxruntime.OrtValue.ortvalue_from_numpy(random.standard_normal(argument.shape, np.float32)))
            bind(argument.name, buffers[-1])
    return {"seconds": median_seconds(lambda: session.run_with_iobinding(binding), repeats=200)}


if __name__ == "__main__":
    task, *sizes = sys.argv[1:]
    print(json.dumps(globals()[task](*map(int, sizes))))
