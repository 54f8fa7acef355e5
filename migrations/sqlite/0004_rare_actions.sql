-- The three that are left out make up most of the trail, so a scan soon finds them, and their writes stay cheap.
CREATE INDEX audit_by_rare_action ON audit (action, id) WHERE action NOT IN ('recommend', 'record', 'read');
DROP INDEX audit_without_patient;
