-- A dataset's visits are its parts end to end. The database copies a value whole, several times, to store it.
CREATE TABLE dataset_parts (
    dataset TEXT NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    part    BIGINT NOT NULL,
    visits  BLOB NOT NULL,
    PRIMARY KEY (dataset, part)
);

INSERT INTO dataset_parts SELECT id, 0, visits FROM datasets;
ALTER TABLE datasets DROP COLUMN visits;
