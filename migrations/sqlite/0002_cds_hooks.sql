ALTER TABLE jobs ADD COLUMN losses TEXT NOT NULL DEFAULT '[]';

CREATE INDEX audit_without_patient ON audit (action, id) WHERE patient IS NULL;

-- What an admin sets for CDS Hooks: a mapping for each program, and a client for each health record.
CREATE TABLE documents (
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- Digests of the JWTs that have been used, until they expire. expires is in seconds since 1970.
CREATE TABLE spent_tokens (
    digest  TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);
CREATE INDEX spent_tokens_by_expiry ON spent_tokens (expires);

-- A card has the id of its recommendation, and a patient is a pseudonym.
CREATE TABLE cards (
    id      TEXT PRIMARY KEY,
    patient TEXT NOT NULL,
    visit   BIGINT NOT NULL
);
CREATE INDEX cards_by_patient ON cards (patient);

CREATE TABLE feedback (
    card    TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    digest  TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (card, digest)
);
