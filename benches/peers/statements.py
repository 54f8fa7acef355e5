"""The service's statements on charts, for returning patients: by the row on SQLite, and by the batch on Postgres.

So that no driver is the limit, each has one parameter, `:turn`, from which the database works out the keys.
The other values are literals, taken from the rows of a visit that the service stored.
"""

from dataclasses import dataclass
from typing import Any

from harness.databases import Connection, Database, Sqlite
from harness.population import STRIDE, Population, name_of, pseudonym_of
from harness.servers import PROGRAM

READ = """
    SELECT asked.position, g.name, g.model, g.serving, g.dropped, g.revision,
        coalesce(p.pseudonym, ''), coalesce(p.version, 0), coalesce(p.exclusions, '[]'),
        coalesce(p.exclude, '[]'), coalesce(p.exclude_through, 0), coalesce(p.last_visit, 0),
        p.belief_model, coalesce(p.belief_through, 0), p.belief,
        coalesce(v.visit, 0), coalesce(v.version, 0), coalesce(v.at, ''), coalesce(v.undated, 0) = 1,
        coalesce(v.context, ''), v.treatment, v.outcome, v.asked_in, v.question, v.answer,
        CASE WHEN p.pseudonym IS NULL THEN
            (SELECT t.name FROM patients t WHERE t.program = asked.program AND t.folded = asked.folded LIMIT 1)
        END
    FROM asked CROSS JOIN programs g
    LEFT JOIN patients p ON p.program = asked.program AND p.name = asked.name
    LEFT JOIN visits v ON v.patient = p.pseudonym AND v.visit > p.belief_through AND v.voided = 0
        AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)
    WHERE g.name = asked.program"""
SWAPPED = (
    "version",
    "exclusions",
    "exclude",
    "exclude_through",
    "last_visit",
    "belief_model",
    "belief_through",
    "belief",
)
# SQL for each value, by column.
Values = dict[str, str]


@dataclass(frozen=True)
class Request:
    """One read, and then one transaction."""

    read: str
    writes: list[str]


def ask_and_record(population: Population, size: int) -> list[Request]:
    """Turns start at 0, and each visit raises a patient's version twice. A batch is `size` turns from `:turn` on."""
    database, patients = population.database, population.patients
    with database.connect() as connection:
        (patient,) = stored_rows(database, connection, "patients", "pseudonym", "version")
        visits = stored_rows(database, connection, "visits", "patient", "version")[-2:]
        entries = stored_rows(database, connection, "audit", "patient", "id")[-2:]
        ((revision,),) = connection.execute(f"SELECT revision FROM programs WHERE name = '{PROGRAM}'")
    turn = ":turn" if isinstance(database, Sqlite) else "turn"
    number, visit_number = f"({turn} * {STRIDE} % {patients})", f"({turn} / {patients} + {population.visits + 1})"
    asked = {"position": turn, "program": f"'{PROGRAM}'", "name": name_of(number), "folded": name_of(number)}
    keys, asked_in = {"patient": pseudonym_of(number), "visit": visit_number}, f"2 * {visit_number} - 1"
    requests = []
    for version, visit, entry in zip((asked_in, f"2 * {visit_number}"), visits, entries, strict=True):
        new = patient | {"pseudonym": keys["patient"], "version": version, "last_visit": visit_number}
        new |= {"exclude_through": visit_number, "belief_through": f"{visit_number} - 2", "revision": str(revision)}
        rows = (asked, new, visit | keys | {"version": version, "asked_in": asked_in}, entry | keys)
        requests.append(by_the_row(*rows) if isinstance(database, Sqlite) else by_the_batch(size, *rows))
    return requests


def by_the_row(asked: Values, patient: Values, visit: Values, entry: Values) -> Request:
    writes = [f"{update(patient)} WHERE {is_swappable(patient)}", insert("visits", visit), insert("audit", entry)]
    return Request(f"WITH asked {columns(asked)} AS ({select(asked)}) {READ}", writes)


def by_the_batch(size: int, asked: Values, patient: Values, visit: Values, entry: Values) -> Request:
    batch = f"WITH batch (turn) AS (SELECT CAST(:turn AS BIGINT) + generate_series(0, {size - 1}))"
    write = f"""{batch},
        swapped AS ({update(patient)} FROM batch WHERE {is_swappable(patient)} RETURNING pseudonym),
        added_visits AS ({insert("visits", visit)} FROM batch), added_entries AS ({insert("audit", entry)} FROM batch)
        SELECT pseudonym FROM swapped"""
    return Request(f"{batch}, asked {columns(asked)} AS ({select(asked)} FROM batch) {READ}", [write])


def stored_rows(database: Database, connection: Connection, table: str, owner: str, order: str) -> list[Values]:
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


def columns(row: Values) -> str:
    return f"({', '.join(row)})"


def select(row: Values) -> str:
    return f"SELECT {', '.join(row.values())}"


def insert(table: str, row: Values) -> str:
    return f"INSERT INTO {table} {columns(row)} {select(row)}"


def update(patient: Values) -> str:
    return f"UPDATE patients SET {', '.join(f'{column} = {patient[column]}' for column in SWAPPED)}"


def is_swappable(patient: Values) -> str:
    """Neither the patient nor their program has changed since the read."""
    return f"""pseudonym = {patient["pseudonym"]} AND version = {patient["version"]} - 1
        AND {patient["revision"]} = (SELECT g.revision FROM programs g WHERE g.name = {patient["program"]})"""
