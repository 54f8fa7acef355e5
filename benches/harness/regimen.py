"""The binary's command line, and the options that every script takes."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).resolve().parents[1]


def argument_parser(description: str | None, parts: Iterable[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=BENCHES.parent / "target/release/regimen")
    if names := list(parts):
        parser.add_argument("--only", nargs="+", choices=names, default=names)
        parser.add_argument("--quick", action="store_true", help="a smoke test, too small for its figures to count")
    return parser


@dataclass(frozen=True)
class Regimen:
    binary: Path
    scratch: Path

    def command(self, *words: object, **options: object) -> list[str]:
        """`outcome_noise=10` becomes `--outcome-noise 10`, and a list gives several values."""
        command = [self.binary, *words]
        for name, value in options.items():
            command += [f"--{name.replace('_', '-')}", *(value if isinstance(value, list) else [value])]
        return [str(word) for word in command]

    def output(self, *words: object, **options: object) -> bytes:
        command = self.command(*words, **options)
        finished = subprocess.run(command, capture_output=True, cwd=self.scratch)
        if finished.returncode:
            sys.exit(f"{' '.join(command)} failed: {finished.stderr.decode()}")
        return finished.stdout

    def sample(self, simulator: str, **options: object) -> Path:
        table = self.new_folder() / "logs.csv"
        table.write_bytes(self.output("sample", simulator=simulator, **options))
        return table

    def train(self, simulator: str, **options: object) -> Path:
        checkpoint = self.new_folder() / "model.safetensors"
        self.output("train", simulator=simulator, output=checkpoint, **options)
        return checkpoint

    def simulate(self, simulator: str, **options: object) -> dict[str, Any]:
        """Each policy's result, by name."""
        result = json.loads(self.output("simulate", simulator=simulator, **options))
        return {policy["name"]: policy for policy in result["policies"]}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@contextmanager
def open_regimen(binary: Path) -> Iterator[Regimen]:
    if not binary.is_file():
        sys.exit(f"there is no {binary}: run `cargo build --release`, or name one with --binary")
    # Beside the binary, because the system's temporary folder may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="benches-", dir=binary.parent) as scratch:
        yield Regimen(binary.resolve(), Path(scratch).resolve())
