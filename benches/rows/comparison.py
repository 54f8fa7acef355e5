"""What the rows share: their sizes, and the way a comparison is written."""

import os
from dataclasses import dataclass

from harness.load import Load
from harness.markdown import number
from harness.regimen import Regimen

CORES = len(os.sched_getaffinity(0))
HEADER = ["Work", "regimen", "Beside", "Its figure", "Ratio", "Peak MB, regimen / other", "Notes"]


@dataclass(frozen=True)
class Bench:
    regimen: Regimen
    load: Load
    quick: bool

    @property
    def seconds(self) -> int:
        return 1 if self.quick else 8

    def size(self, usual: int) -> int:
        return max(1, usual // 20) if self.quick else usual


@dataclass(frozen=True)
class Figure:
    value: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class Comparison:
    work: str
    unit: str
    ours: Figure
    beside: str
    theirs: Figure
    notes: str = ""
    # The ratio is ours over theirs, but a speed-up is the other way round for times.
    speed_up: bool = False

    def cells(self) -> list[str]:
        figures, share = (self.ours, self.theirs), self.ours.value / self.theirs.value
        ours, theirs = (f"{number(figure.value)} {self.unit}" for figure in figures)
        ratio = f"{number(1 / share)}× as fast" if self.speed_up else f"{number(share)}×"
        memory = " / ".join(number(figure.peak_mb) if figure.peak_mb else "–" for figure in figures)
        return [self.work, ours, self.beside, theirs, ratio, memory, self.notes]
