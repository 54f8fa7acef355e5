-- A dataset's visits are its parts end to end. The database copies a value whole, several times, to store it.
CREATE TABLE dataset_parts (
    dataset TEXT COLLATE "C" NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    part    BIGINT NOT NULL,
    visits  BYTEA NOT NULL,
    PRIMARY KEY (dataset, part)
);
-- Measurements hardly compress, and trying takes longer than storing them.
ALTER TABLE dataset_parts ALTER COLUMN visits SET STORAGE EXTERNAL;

INSERT INTO dataset_parts SELECT id, 0, visits FROM datasets;
ALTER TABLE datasets DROP COLUMN visits;
