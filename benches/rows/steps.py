"""How fast the thesis's network learns and answers. regimen's side is benches/steps.rs."""

from collections.abc import Iterator

from harness.processes import Finished, run_peer, run_self_timed
from rows.comparison import THREAD_COUNTS, Bench, Comparison, Figure, Row, Skipped


def steps(bench: Bench) -> Iterator[Row]:
    program = bench.regimen.binary.parent / "examples/steps"
    if not program.is_file():
        yield Skipped("Steps of the thesis's model", "run `cargo build --release --examples`")
        return
    ours = run_self_timed([str(program), "train"])
    sizes = ours.printed["inputs"], ours.printed["treatments"]
    work = "A training step of the thesis's model: width 300, K 500, 128 × 6 visits"
    yield beside_best(work, "ms", ours, "PyTorch", "train", *sizes)
    for width in (64, 300):
        work, ours = f"One encoder and decoder step, width {width}", run_self_timed([str(program), "infer", str(width)])
        yield beside_best(work, "µs", ours, "ONNX Runtime", "infer", *sizes, width)


def beside_best(work: str, unit: str, ours: Finished, peer: str, *task: object) -> Comparison:
    figures = {threads: Figure.of(run_peer("thesis.timed", *task, threads), unit) for threads in THREAD_COUNTS}
    best = min(figures.values(), key=lambda figure: figure.value)
    notes = "the peer by threads: " + ", ".join(f"{threads}: {each.value:.1f}" for threads, each in figures.items())
    return Comparison(work, unit, Figure.of(ours, unit), peer, best, notes, speed_up=True)
