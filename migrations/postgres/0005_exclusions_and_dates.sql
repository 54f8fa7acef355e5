-- A write to a chart counts only while its program's revision is the one that was read.
ALTER TABLE programs ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE programs ADD COLUMN dropped TEXT NOT NULL DEFAULT '[]';

-- A treatment's medications move from the mapping into the program's table of ingredients.
UPDATE programs SET serving = (serving::jsonb || jsonb_build_object('medications', d.content::jsonb -> 'treatments'))::text
FROM documents d WHERE d.kind = 'mapping' AND d.name = programs.name AND d.content::jsonb -> 'treatments' <> '{}';
UPDATE documents SET content = (content::jsonb - 'treatments')::text WHERE kind = 'mapping';

INSERT INTO documents (kind, name, content)
SELECT 'startup_model', program, detail::json ->> 'model' FROM audit WHERE id IN (
    SELECT max(id) FROM audit
    WHERE action = 'activate' AND action NOT IN ('recommend', 'record', 'read') AND actor = 'regimen:startup'
    GROUP BY program
);

-- The server fills in folded. unconfirmed is 1, or null for a patient who may have a near twin.
ALTER TABLE patients ADD COLUMN folded TEXT COLLATE "C";
ALTER TABLE patients ADD COLUMN unconfirmed BIGINT;
CREATE UNIQUE INDEX patients_by_folded_name ON patients (program, folded, unconfirmed);

-- The last visit's exclusions move out of its question, so that they outlive any one row.
ALTER TABLE patients ADD COLUMN exclude TEXT NOT NULL DEFAULT '[]';
ALTER TABLE patients ADD COLUMN exclude_through BIGINT NOT NULL DEFAULT 0;
UPDATE patients SET exclude = v.question::json ->> 'exclude', exclude_through = last_visit
FROM visits v WHERE v.patient = pseudonym AND v.visit = last_visit AND v.question::json ->> 'exclude' <> '[]' AND v.version =
    (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit AND w.question IS NOT NULL);
CREATE INDEX patients_with_exclusions ON patients (program) WHERE exclusions <> '[]' OR exclude <> '[]';

-- A visit that was entered without a time got that of its entry. Each gets a new row that says so, and the old row
-- stays for the recommendations that were made from it.
ALTER TABLE visits ADD COLUMN undated BIGINT NOT NULL DEFAULT 0;
INSERT INTO visits (patient, visit, version, voided, at, undated, context, treatment, outcome, asked_in)
SELECT DISTINCT v.patient, v.visit, p.version + 1, 0, v.at, 1, v.context, v.treatment, v.outcome, v.asked_in
FROM audit a CROSS JOIN patients p CROSS JOIN visits v
WHERE a.action = 'enter_history' AND a.action NOT IN ('recommend', 'record', 'read')
    AND p.pseudonym = a.patient AND v.patient = a.patient AND v.voided = 0 AND coalesce(v.asked_in, 0) = 0
    AND a.at::timestamptz - v.at::timestamptz BETWEEN interval '0 s' AND interval '5 s'
    AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit);
UPDATE patients SET version = version + 1, belief_model = NULL, belief_through = 0, belief = NULL
WHERE pseudonym IN (SELECT patient FROM audit WHERE action = 'enter_history' AND action NOT IN ('recommend', 'record', 'read'))
    AND EXISTS (SELECT 1 FROM visits v WHERE v.patient = pseudonym AND v.version > patients.version);

-- In seconds since 1970. Null for a dataset that is whole and not deleted.
ALTER TABLE datasets ADD COLUMN discard_after BIGINT;
CREATE INDEX datasets_to_discard ON datasets (discard_after) WHERE discard_after IS NOT NULL;

-- Postgres copies samples of each column into its statistics, where erasure does not reach. Setting a column's type,
-- even to what it is, drops those that it has, and rewrites no row.
ALTER TABLE patients
    ALTER name SET STATISTICS 0, ALTER name TYPE TEXT COLLATE "C",
    ALTER exclusions SET STATISTICS 0, ALTER exclusions TYPE TEXT,
    ALTER belief SET STATISTICS 0, ALTER belief TYPE BYTEA,
    ALTER folded SET STATISTICS 0, ALTER exclude SET STATISTICS 0;
ALTER TABLE visits
    ALTER at SET STATISTICS 0, ALTER at TYPE TEXT,
    ALTER context SET STATISTICS 0, ALTER context TYPE TEXT,
    ALTER treatment SET STATISTICS 0, ALTER treatment TYPE TEXT,
    ALTER outcome SET STATISTICS 0, ALTER outcome TYPE DOUBLE PRECISION,
    ALTER question SET STATISTICS 0, ALTER question TYPE TEXT,
    ALTER answer SET STATISTICS 0, ALTER answer TYPE TEXT;
ALTER TABLE audit
    ALTER detail SET STATISTICS 0, ALTER detail TYPE TEXT;
ALTER TABLE feedback
    ALTER content SET STATISTICS 0, ALTER content TYPE TEXT;
ALTER TABLE dataset_parts
    ALTER visits SET STATISTICS 0, ALTER visits TYPE BYTEA;
ALTER TABLE dataset_parts ALTER visits SET STORAGE EXTERNAL;

-- Earlier erasures left their bytes behind.
INSERT INTO settings (name, value)
SELECT 'scrub_due:' || name, 'migration 5'
FROM unnest(ARRAY['patients', 'visits', 'audit', 'cards', 'feedback', 'datasets', 'dataset_parts']) AS tables (name)
WHERE EXISTS (SELECT FROM audit WHERE action IN ('erase', 'delete_dataset') AND action NOT IN ('recommend', 'record', 'read'));
INSERT INTO settings (name, value) SELECT 'scrub_due:pg_statistic', 'migration 5' WHERE EXISTS (SELECT FROM audit WHERE patient IS NOT NULL);

-- Of the parts.
ALTER TABLE datasets ADD COLUMN format BIGINT NOT NULL DEFAULT 1;
