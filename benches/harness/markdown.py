"""Printing results."""

from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as it comes, so that a long run shows its progress."""
    print(f"### {title}\n")
    print_row(header)
    print("|---" * len(header) + "|")
    for row in rows:
        print_row(row)
    print(flush=True)


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
