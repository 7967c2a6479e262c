-- Postern's audit table and its two roles. Run this as an administrator; the script is idempotent.
-- Then give each role a password, in psql with \password postern_audit_writer and \password postern_auditor.
BEGIN;

DO $$
BEGIN
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'The audit table needs a database with the encoding UTF8.';
    END IF;
    IF to_regrole('postern_audit_writer') IS NULL THEN
        CREATE ROLE postern_audit_writer LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOINHERIT;
    END IF;
    IF to_regrole('postern_auditor') IS NULL THEN
        CREATE ROLE postern_auditor LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOINHERIT;
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO postern_audit_writer, postern_auditor', current_database());
END
$$;

CREATE SCHEMA IF NOT EXISTS postern_audit;

-- A record is text, not jsonb, because its hash is computed over its exact bytes.
CREATE TABLE IF NOT EXISTS postern_audit.records (
    chain  text COLLATE "C" NOT NULL,
    seq    bigint NOT NULL,
    time   timestamptz(3) NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (chain, seq)
);
CREATE INDEX IF NOT EXISTS records_by_time ON postern_audit.records (time, chain, seq);

-- The totals with which `postern audit compact` replaces old records.
CREATE TABLE IF NOT EXISTS postern_audit.totals (LIKE postern_audit.records, PRIMARY KEY (seq));

REVOKE ALL ON SCHEMA postern_audit FROM PUBLIC;
REVOKE ALL ON postern_audit.records, postern_audit.totals FROM PUBLIC, postern_audit_writer, postern_auditor;
GRANT USAGE ON SCHEMA postern_audit TO postern_audit_writer, postern_auditor;

-- Servers can insert records, but cannot read or modify them.
GRANT INSERT ON postern_audit.records TO postern_audit_writer;

-- The audit commands need SELECT. Only `postern audit compact` needs the last two grants.
GRANT SELECT ON postern_audit.records, postern_audit.totals TO postern_auditor;
GRANT DELETE ON postern_audit.records TO postern_auditor;
GRANT INSERT, DELETE ON postern_audit.totals TO postern_auditor;

COMMIT;
