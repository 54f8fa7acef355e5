"""The statements of src/store/charts.rs and audit.rs, for a batch of returning patients.

So that no driver is the limit, each has one parameter, `:turn`, from which the database works out the batch's keys.
The other values are literals, taken from the rows of a visit that the service stored.
"""

from dataclasses import dataclass
from typing import Any

from harness.databases import Connection, Database
from harness.population import STRIDE, Population, name_of, pseudonym_of
from harness.servers import PROGRAM

READ = """
    SELECT asked.position, g.name, g.model, g.serving,
        coalesce(p.pseudonym, ''), coalesce(p.version, 0), coalesce(p.exclusions, '[]'), coalesce(p.last_visit, 0),
        p.belief_model, coalesce(p.belief_through, 0), p.belief,
        coalesce(v.visit, 0), coalesce(v.version, 0), coalesce(v.at, ''), coalesce(v.context, ''),
        v.treatment, v.outcome, v.asked_in, v.question, v.answer
    FROM asked JOIN programs g ON g.name = asked.program
    LEFT JOIN patients p ON p.program = asked.program AND p.name = asked.name
    LEFT JOIN visits v ON v.patient = p.pseudonym AND v.visit > p.belief_through AND v.voided = 0
        AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)"""
SWAP = """
    UPDATE patients SET version = new.version, exclusions = new.exclusions, last_visit = new.last_visit,
        belief_model = new.belief_model, belief_through = new.belief_through, belief = new.belief
    FROM new WHERE patients.pseudonym = new.pseudonym AND patients.version = new.version - 1
    RETURNING patients.pseudonym"""


@dataclass(frozen=True)
class Request:
    """One read, and then one transaction."""

    read: str
    writes: list[str]


def ask_and_record(population: Population, size: int) -> list[Request]:
    """For the `size` patients from `:turn` on. Turns start at 0, and each visit raises a patient's version twice."""
    database, patients = population.database, population.patients
    with database.connect() as connection:
        (patient,) = stored_rows(database, connection, "patients", "pseudonym", "version")
        visits = stored_rows(database, connection, "visits", "patient", "version")[-2:]
        entries = stored_rows(database, connection, "audit", "patient", "id")[-2:]
    batch = f"""WITH turns (turn) AS (
        SELECT CAST(:turn AS BIGINT) + column1 FROM (VALUES {", ".join(f"({each})" for each in range(size))}) AS places
    ), batch (turn, number, visit) AS (
        SELECT turn, turn * {STRIDE} % {patients}, turn / {patients} + {population.visits + 1} FROM turns
    )"""
    asked = {"position": "turn", "program": f"'{PROGRAM}'", "name": name_of("number")}
    pseudonym, requests = pseudonym_of("number"), []
    for version, visit, entry in zip(("2 * visit - 1", "2 * visit"), visits, entries, strict=True):
        new = patient | {"pseudonym": pseudonym, "version": version, "last_visit": "visit"}
        new["belief_through"] = "visit - 2"
        keys = {"patient": pseudonym, "visit": "visit"}
        writes = [
            f"{batch}, new {columns(new)} AS ({select(new)}) {SWAP}",
            f"{batch} {insert('visits', visit | keys | {'version': version, 'asked_in': '2 * visit - 1'})}",
            f"{batch} {insert('audit', entry | keys)}",
        ]
        requests.append(Request(f"{batch}, asked {columns(asked)} AS ({select(asked)}) {READ}", writes))
    return requests


def stored_rows(database: Database, connection: Connection, table: str, owner: str, order: str) -> list[dict[str, str]]:
    """The first patient's rows, as literals by column."""
    found = connection.execute(f"SELECT * FROM {table} WHERE {owner} = {pseudonym_of('0')} ORDER BY {order}")
    names = [column[0] for column in found.description or ()]
    rows = [dict(zip(names, row, strict=True)) for row in found]
    return [{name: literal(database, value) for name, value in row.items() if name != "id"} for row in rows]


def literal(database: Database, value: Any) -> str:
    if isinstance(value, bytes):
        return database.bytes_literal(value)
    if isinstance(value, str):
        # pgbench takes a colon for a variable even inside quotes. Only the text's length matters here.
        return "'" + value.replace("'", "''").replace(":", "=") + "'"
    return "NULL" if value is None else str(value)


def columns(row: dict[str, str]) -> str:
    return f"({', '.join(row)})"


def select(row: dict[str, str]) -> str:
    return f"SELECT {', '.join(row.values())} FROM batch"


def insert(table: str, row: dict[str, str]) -> str:
    return f"INSERT INTO {table} {columns(row)} {select(row)}"
