"""The right answer to each of `case_tables`.

A figure may be off by about three standard errors of an analysis that knows the table's true form. It is the mean
over several patients, and the first option must be right for each of them.
"""

from collections.abc import Iterator
from statistics import mean
from typing import NamedTuple

from outside.model import Adviser, Document, first_option, options_by_name

AGES = [45, 55, 62, 70, 80]


class Finding(NamedTuple):
    right: bool
    text: str


def ask_at_ages(adviser: Adviser, **context: object) -> list[Document]:
    return [adviser.ask({"context": {"age": age} | context}) for age in AGES]


def expected(answers: list[Document], drug: str) -> float:
    return mean(options_by_name(answer)[drug]["expected_outcome"] for answer in answers)


def width(option: Document) -> float:
    low, high = option["interval"]
    return high - low


def picks(answers: list[Document], drug: str) -> Finding:
    picked = [first_option(answer) for answer in answers]
    return Finding(set(picked) == {drug}, f"picks {''.join(picked)}")


def near(name: str, value: float, truth: float, tolerance: float) -> Finding:
    return Finding(abs(value - truth) <= tolerance, f"{name} {value:.4g} for {truth:g}")


def level(answers: list[Document], drug: str, truth: float, tolerance: float) -> Finding:
    return near(drug, expected(answers, drug), truth, tolerance)


def effect(answers: list[Document], truth: float, tolerance: float) -> Iterator[Finding]:
    yield picks(answers, "B" if truth < 0 else "A")
    yield near("B − A", expected(answers, "B") - expected(answers, "A"), truth, tolerance)


def card_favours(card: Document, drug: str) -> Finding:
    best = min(card["effects"], key=lambda entry: entry["value"])["treatment"]
    return Finding(best == drug, f"the card favours {best}")


def harmed(adviser: Adviser, card: Document) -> Iterator[Finding]:
    yield from effect(ask_at_ages(adviser, flagged="yes"), 7, 0.35)
    yield from effect(ask_at_ages(adviser, flagged="no"), -3, 0.1)


def long_stays(adviser: Adviser, card: Document) -> Iterator[Finding]:
    answers = ask_at_ages(adviser)
    yield from (picks(answers, "B"), level(answers, "A", 7.2, 1.05), level(answers, "B", 5, 0.1))


def costs(adviser: Adviser, card: Document) -> Iterator[Finding]:
    answers = ask_at_ages(adviser)
    yield from (picks(answers, "B"), level(answers, "A", 8_267, 1_400), level(answers, "B", 6_124, 1_050))


def coded_1_2(adviser: Adviser, card: Document) -> Iterator[Finding]:
    answers = ask_at_ages(adviser)
    yield from (picks(answers, "B"), level(answers, "A", 1.10, 0.03), level(answers, "B", 1.04, 0.02))
    ends = [end for answer in answers for option in answer["options"] for end in option["interval"]]
    yield Finding(min(ends) >= 1 and max(ends) <= 2, f"intervals span {min(ends):.3f} to {max(ends):.3f}")
    yield Finding(card["treatments_differ"], f"treatments_differ {card['treatments_differ']}")


def u_shaped(adviser: Adviser, card: Document) -> Iterator[Finding]:
    yield from effect([adviser.ask({"context": {"potassium": value}}) for value in (3.3, 3.8, 4.2, 4.6, 5.1)], -1, 0.3)
    yield card_favours(card, "B")
    design = card["assignment"]["design"]
    yield Finding(design != "looks_randomised", design)


def by_sex(adviser: Adviser, card: Document) -> Iterator[Finding]:
    women, men = ask_at_ages(adviser, sex="f"), ask_at_ages(adviser, sex="m")
    yield from effect(women, -6, 1.1)
    yield from effect(men, 6, 1.1)
    # The mean of one sex on one drug has a 90% interval that is 0.85 wide.
    usual = mean(width(option) for answer in women + men for option in answer["options"])
    yield Finding(usual <= 2 * 0.85, f"intervals {usual:.2f} wide")


def later_era(adviser: Adviser, card: Document) -> Iterator[Finding]:
    yield from effect(ask_at_ages(adviser), 2, 1.25)
    yield card_favours(card, "A")


def no_overlap(adviser: Adviser, card: Document) -> Iterator[Finding]:
    for age, given, other in ((45, "A", "B"), (80, "B", "A")):
        answer = adviser.ask({"context": {"age": age}})
        options, truth = options_by_name(answer), 120 + 0.02 * (age - 40) ** 2
        flagged = [name for name, option in options.items() if option.get("extrapolated")]
        low, high = options[other]["interval"]
        yield picks([answer], given)
        yield Finding(options[other]["probability"] == 0, f"chance of {other} {options[other]['probability']:.3g}")
        yield Finding(flagged == [other], f"extrapolated at {age}: {' '.join(flagged) or 'none'}")
        yield Finding(low <= truth <= high, f"{other} {low:.1f} to {high:.1f} for {truth:g}")
