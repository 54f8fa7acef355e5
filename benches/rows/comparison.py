"""What the rows share: their sizes, and the way a comparison is written."""

import os
from dataclasses import dataclass

from harness.load import Load
from harness.markdown import number
from harness.processes import Finished
from harness.regimen import Regimen

CORES = len(os.sched_getaffinity(0))
# A peer that can use threads is timed with each of these.
THREAD_COUNTS = sorted({1, min(2, CORES), CORES})
HEADER = ["Work", "regimen", "Beside", "Its figure", "Ratio", "Peak MB, regimen / other", "Notes"]


@dataclass(frozen=True)
class Bench:
    regimen: Regimen
    load: Load
    quick: bool
    postgres_url: str | None

    @property
    def seconds(self) -> int:
        return 1 if self.quick else 8

    @property
    def short_seconds(self) -> int:
        """For rows that take many measurements."""
        return 1 if self.quick else 4

    def size(self, usual: int) -> int:
        return max(1, usual // 20) if self.quick else usual

    def sizes(self, small: int, large: int) -> list[int]:
        """The large one first, and for a smoke test only a part of that."""
        return [self.size(large)] if self.quick else [large, small]


@dataclass(frozen=True)
class Figure:
    value: float
    peak_mb: float | None = None

    @classmethod
    def of(cls, run: Finished, unit: str = "s") -> "Figure":
        return cls(run.seconds * {"s": 1, "ms": 1e3, "µs": 1e6}[unit], run.peak_mb)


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


@dataclass(frozen=True)
class Skipped:
    work: str
    reason: str

    def cells(self) -> list[str]:
        return [self.work, *["–"] * (len(HEADER) - 2), f"skipped: {self.reason}"]


Row = Comparison | Skipped
