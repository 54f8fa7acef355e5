-- Times are RFC 3339 text, and structured values are JSON text, in both databases.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE models (
    id          TEXT PRIMARY KEY,
    created_at  TEXT NOT NULL,
    description TEXT NOT NULL,
    checkpoint  BLOB NOT NULL
);

CREATE TABLE programs (
    name    TEXT PRIMARY KEY,
    model   TEXT NOT NULL REFERENCES models (id),
    serving TEXT NOT NULL
);

-- Other tables know a patient only by the pseudonym. Every write raises the version by one.
-- The belief is derived: it sums up the visits up to belief_through under belief_model.
CREATE TABLE patients (
    pseudonym      TEXT PRIMARY KEY,
    program        TEXT NOT NULL,
    name           TEXT NOT NULL,
    version        BIGINT NOT NULL,
    exclusions     TEXT NOT NULL,
    last_visit     BIGINT NOT NULL,
    belief_model   TEXT,
    belief_through BIGINT NOT NULL,
    belief         BLOB,
    UNIQUE (program, name)
);

-- Rows are never changed. A write adds one under the patient's new version, so any past chart can be read again.
-- The row of a recommendation holds its question and answer, and later rows point to it by asked_in,
-- which is null for a visit as it was entered with a history, and 0 once such a visit has been changed.
CREATE TABLE visits (
    patient   TEXT NOT NULL,
    visit     BIGINT NOT NULL,
    version   BIGINT NOT NULL,
    voided    BIGINT NOT NULL,
    at        TEXT NOT NULL,
    context   TEXT NOT NULL,
    treatment TEXT,
    outcome   DOUBLE PRECISION,
    asked_in  BIGINT,
    question  TEXT,
    answer    TEXT,
    PRIMARY KEY (patient, visit, version)
);

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    at      TEXT NOT NULL,
    actor   TEXT NOT NULL,
    request TEXT,
    action  TEXT NOT NULL,
    program TEXT,
    patient TEXT,
    visit   BIGINT,
    detail  TEXT
);
CREATE INDEX audit_by_patient ON audit (patient, id);

CREATE TABLE datasets (
    id      TEXT PRIMARY KEY,
    summary TEXT NOT NULL,
    schema  TEXT NOT NULL,
    visits  BLOB NOT NULL
);

-- lease_until is in milliseconds by the database's clock. Each claim raises attempt, which fences earlier workers.
CREATE TABLE jobs (
    id          TEXT PRIMARY KEY,
    created_at  TEXT NOT NULL,
    request     TEXT NOT NULL,
    status      TEXT NOT NULL,
    progress    DOUBLE PRECISION NOT NULL,
    attempt     BIGINT NOT NULL,
    lost_leases BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    outcome     TEXT
);
CREATE INDEX jobs_unfinished ON jobs (id) WHERE status IN ('queued', 'running');

CREATE TABLE job_files (
    job     TEXT NOT NULL REFERENCES jobs (id),
    name    TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (job, name)
);
