-- Whether the time in outcome ended in the event: 1, 0, or null where nobody has said.
ALTER TABLE visits ADD COLUMN event BIGINT;
-- The secondary outcomes by name, or null where there are none.
ALTER TABLE visits ADD COLUMN outcomes TEXT;
-- The patient's own weights for those, or null.
ALTER TABLE patients ADD COLUMN weights TEXT;
