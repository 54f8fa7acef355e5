-- Gives the present database and its tables to `regimen`. Indexes and sequences follow their tables.
-- REASSIGN OWNED refuses the role that made the cluster.
BEGIN;
SELECT format('ALTER TABLE public.%I OWNER TO regimen', tablename) FROM pg_tables WHERE schemaname = 'public' \gexec
ALTER DATABASE :"DBNAME" OWNER TO regimen;
COMMIT;
