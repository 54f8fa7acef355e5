-- Leaves a superuser `postgres` with no password, and an ordinary role `regimen` with the one in $PASSWORD.
\getenv password PASSWORD
BEGIN;

-- The role that made the cluster must stay a superuser, so it gives up its name. No role can rename itself.
SELECT session_user = 'regimen' AS must_rename \gset
\if :must_rename
    CREATE ROLE regimen_renamer SUPERUSER;
    SET SESSION AUTHORIZATION regimen_renamer;
    ALTER ROLE regimen RENAME TO postgres;
    SET SESSION AUTHORIZATION postgres;
    DROP ROLE regimen_renamer;
\endif
ALTER ROLE postgres PASSWORD NULL;

SELECT 'CREATE ROLE regimen' WHERE to_regrole('regimen') IS NULL \gexec
ALTER ROLE regimen LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION NOBYPASSRLS PASSWORD :'password';
COMMIT;

SELECT 'CREATE DATABASE regimen OWNER regimen' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'regimen') \gexec
