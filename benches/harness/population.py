"""Many stored patients, as copies of a few who were asked about and recorded through the API."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from harness.databases import Connection, Database
from harness.regimen import Regimen
from harness.servers import PATIENTS, PROGRAM, Server, regimen_server
from harness.tables import histories_of

ORIGINALS = 8
ORIGINAL, COPY = "original-", "patient-"
# Patients return in an order unlike that of their rows. A prime, so that each has a turn before any has a second.
STRIDE = 7_919


@dataclass(frozen=True)
class Population:
    database: Database
    patients: int
    visits: int

    def serve(self, regimen: Regimen) -> AbstractContextManager[Server]:
        return regimen_server(regimen, database_url=self.database.url)

    def name(self, turn: int) -> str:
        return f"{COPY}{turn * STRIDE % self.patients}"


def name_of(number: str) -> str:
    """From SQL for a patient's number to SQL for their name, which folding leaves as it is."""
    return f"'{COPY}' || {number}"


def pseudonym_of(number: str) -> str:
    """Likewise. These rise with the number and sort before any made later, as real ones do."""
    return f"'00000000-0000-7000-8000-' || (100000000000 + {number})"


def populate(regimen: Regimen, database: Database, patients: int, visits: int) -> Population:
    population = Population(database, patients, visits)
    histories = histories_of(regimen.sample(PROGRAM, patients=ORIGINALS, visits=visits))
    with population.serve(regimen) as server, server.client() as client:
        for number, history in enumerate(histories):
            for visit in history:
                client.ask_and_record(f"{PATIENTS}/{ORIGINAL}{number}", visit)
    with database.filling() as connection:
        pseudonym, name = pseudonym_of("number"), name_of("number")
        copy_rows(connection, patients, "patients", "pseudonym", {"pseudonym": pseudonym, "name": name, "folded": name})
        copy_rows(connection, patients, "visits", "patient", {"patient": pseudonym})
        copy_rows(connection, patients, "audit", "patient", {"patient": pseudonym})
    return population


def copy_rows(connection: Connection, patients: int, table: str, owner: str, changes: dict[str, str]) -> None:
    """Gives each patient their original's rows. `owner` is the column that holds the pseudonym."""
    described = connection.execute(f"SELECT * FROM {table} LIMIT 0").description or ()
    values = {column[0]: f"copied.{column[0]}" for column in described if column[0] != "id"} | changes
    connection.execute(f"""
        WITH RECURSIVE numbers (number) AS
            (VALUES (0) UNION ALL SELECT number + 1 FROM numbers WHERE number + 1 < {patients})
        INSERT INTO {table} ({", ".join(values)})
        SELECT {", ".join(values.values())} FROM numbers CROSS JOIN patients original CROSS JOIN {table} copied
        WHERE original.program = '{PROGRAM}' AND original.name = '{ORIGINAL}' || (number % {ORIGINALS})
            AND copied.{owner} = original.pseudonym""")
