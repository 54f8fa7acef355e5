-- A write to a chart counts only while its program's revision is the one that was read.
ALTER TABLE programs ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE programs ADD COLUMN dropped TEXT NOT NULL DEFAULT '[]';

-- A treatment's medications move from the mapping into the program's table of ingredients.
UPDATE programs SET serving = json_set(serving, '$.medications', d.content -> 'treatments')
FROM documents d WHERE d.kind = 'mapping' AND d.name = programs.name AND d.content -> 'treatments' <> '{}';
UPDATE documents SET content = json_remove(content, '$.treatments') WHERE kind = 'mapping';

INSERT INTO documents (kind, name, content)
SELECT 'startup_model', program, detail ->> 'model' FROM audit WHERE id IN (
    SELECT max(id) FROM audit
    WHERE action = 'activate' AND action NOT IN ('recommend', 'record', 'read') AND actor = 'regimen:startup'
    GROUP BY program
);

-- The server fills in folded. unconfirmed is 1, or null for a patient who may have a near twin.
ALTER TABLE patients ADD COLUMN folded TEXT;
ALTER TABLE patients ADD COLUMN unconfirmed BIGINT;
CREATE UNIQUE INDEX patients_by_folded_name ON patients (program, folded, unconfirmed);

-- The last visit's exclusions move out of its question, so that they outlive any one row.
ALTER TABLE patients ADD COLUMN exclude TEXT NOT NULL DEFAULT '[]';
ALTER TABLE patients ADD COLUMN exclude_through BIGINT NOT NULL DEFAULT 0;
UPDATE patients SET exclude = v.question -> 'exclude', exclude_through = last_visit
FROM visits v WHERE v.patient = pseudonym AND v.visit = last_visit AND v.question -> 'exclude' <> '[]' AND v.version =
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
    AND unixepoch(a.at, 'subsec') - unixepoch(v.at, 'subsec') BETWEEN 0 AND 5
    AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit);
UPDATE patients SET version = version + 1, belief_model = NULL, belief_through = 0, belief = NULL
WHERE pseudonym IN (SELECT patient FROM audit WHERE action = 'enter_history' AND action NOT IN ('recommend', 'record', 'read'))
    AND EXISTS (SELECT 1 FROM visits v WHERE v.patient = pseudonym AND v.version > patients.version);

-- In seconds since 1970. Null for a dataset that is whole and not deleted.
ALTER TABLE datasets ADD COLUMN discard_after BIGINT;
CREATE INDEX datasets_to_discard ON datasets (discard_after) WHERE discard_after IS NOT NULL;

-- Of the parts.
ALTER TABLE datasets ADD COLUMN format BIGINT NOT NULL DEFAULT 1;
