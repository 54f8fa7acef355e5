"""Trains regimen on a table through its command line, and asks the model over HTTP."""

import json
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import pandas as pd

from harness.client import Refused
from harness.regimen import Regimen
from harness.servers import Server, regimen_server

PROGRAM = "outside"
# A question, an answer, one of its options, or a model's card.
Document = dict[str, Any]

# A card's contrasts and modifiers are the same whatever the model, and this one takes next to no time to train.
TOKEN_MODEL: dict[str, object] = {"latent": "continuous", "latent_size": 1, "width": 1, "max_epochs": 1}


@dataclass(frozen=True)
class Model:
    checkpoint: Path
    card: Document
    cpu_seconds: float


def train(regimen: Regimen, table: pd.DataFrame, features: list[str], **options: object) -> Model:
    folder = regimen.new_folder()
    records, checkpoint = folder / "records.csv", folder / "model.safetensors"
    table.to_csv(records, index=False)
    usual = {"treatment": "treatment", "outcome": "outcome", "features": ",".join(features), "output": checkpoint}
    before = children_cpu_seconds()
    card = json.loads(regimen.output("train", records, **usual | options))
    return Model(checkpoint, card, children_cpu_seconds() - before)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Adviser:
    """Where a value is refused as far from the training range, confirms it as a user would, and counts that."""

    def __init__(self, server: Server) -> None:
        self.server, self.confirmations = server, 0

    def offer_rare_treatments(self) -> None:
        """By default, a treatment with few training visits is not an option."""
        model = self.server.call("GET", f"/v1/programs/{PROGRAM}")["model"]
        self.server.call("PUT", f"/admin/programs/{PROGRAM}", {"model": model, "min_support": 1})

    def ask(self, question: Document) -> Document:
        path = f"/v1/programs/{PROGRAM}/recommendations"
        try:
            return self.server.call("POST", path, question)
        except Refused as refusal:
            if refusal.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
        self.confirmations += 1
        history = [visit | {"confirmed": [*visit["context"], "outcome"]} for visit in question.get("history", [])]
        return self.server.call("POST", path, question | {"history": history, "confirmed": list(question["context"])})


@contextmanager
def served(regimen: Regimen, model: Model) -> Iterator[Adviser]:
    with regimen_server(regimen, model=f"{PROGRAM}={model.checkpoint}") as server:
        yield Adviser(server)


def questions_with_history(visits: pd.DataFrame, features: list[str], rows: pd.Index) -> Iterator[Document]:
    """`visits` is numbered from 0, in order of patient and `time`, which counts each patient's earlier visits."""
    known = zip(visits[features].to_dict("records"), visits.treatment, visits.outcome, strict=True)
    told = [{"context": context, "treatment": given, "outcome": outcome} for context, given, outcome in known]
    for row, earlier in visits.time.loc[rows].items():
        yield {"history": told[row - earlier : row], "context": told[row]["context"]}


def options_by_name(answer: Document) -> dict[str, Document]:
    return {option["treatment"]: option for option in answer["options"]}


def first_option(answer: Document) -> str:
    """The best, which the pick departs from only to explore."""
    return answer["options"][0]["treatment"]
