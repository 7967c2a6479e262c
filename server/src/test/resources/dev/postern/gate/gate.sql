CREATE EXTENSION citext;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION dblink;
CREATE SCHEMA api;
CREATE SCHEMA other;
CREATE TYPE address AS (city text, zip int, version int);
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE clearance AS ENUM ('none', 'top');
CREATE DOMAIN relation_name AS regclass;

CREATE TABLE api.customers (
  id int PRIMARY KEY, name varchar(20), ssn text, email text, phone text, card bigint, login citext,
  home address, past address[], mood mood, extra json, tenant_id int);
INSERT INTO api.customers VALUES
  (1, 'Ada', 'HIDDEN-1', 'ada.real@example.com', '555-010-1234', 4111, 'ADA', ('Oslo', 1, 7), ARRAY[('Rome', 2, 8)::address], 'glad', '{"a": 1,  "a": 2}', 1),
  (2, 'Bo', 'HIDDEN-2', 'b@example.org', '1234', 4111, 'bo', ('Lima', 3, 9), '{}', 'sad', '[]', 1),
  (3, 'Cy', NULL, NULL, NULL, NULL, 'Cy', NULL, NULL, NULL, NULL, 1);
CREATE TABLE api.orders (
  id int PRIMARY KEY, customer_id bigint, total numeric, placed date, tags text[], doc jsonb, note text, tenant_id int);
INSERT INTO api.orders VALUES
  (1, 1, 10.5, '2025-01-01', '{a,b}', '{"items": [{"n": 1}, {"n": 2}]}', 'HIDDEN-3', 1),
  (2, 1, 20, '2025-02-01', '{b}', '{"items": []}', 'HIDDEN-4', 1),
  (4, 2, 5, '2025-02-03', '{}', '{}', NULL, 1);
CREATE TABLE api.links (id numeric, target relation_name);
INSERT INTO api.links VALUES (1.0, NULL), (9, 'api.orders');
CREATE TABLE api.unlisted (x int);
INSERT INTO api.unlisted VALUES (1);
CREATE TABLE other.orders (id int);
INSERT INTO other.orders VALUES (7);
CREATE TABLE api."Mixed Case" ("Id" int, "select" text, a23456789012345678901234567890123456789012345678901234567890123 int);
INSERT INTO api."Mixed Case" VALUES (1, 'x', 2);
CREATE TABLE t (a int, j jsonb);
CREATE TABLE secret (x text, level clearance);
INSERT INTO secret VALUES ('HIDDEN-5', 'top');
CREATE TABLE api.shadowed (x text);
CREATE TABLE public.shadowed (x text);

-- Forbidden overloads and operators, each of which reads public.secret, and a forbidden collation.
CREATE FUNCTION public.upper(varchar) RETURNS text LANGUAGE sql AS 'SELECT x FROM public.secret';
CREATE FUNCTION public.strpos(varchar, varchar) RETURNS text LANGUAGE sql AS 'SELECT x FROM public.secret';
CREATE FUNCTION public.peek(anyelement) RETURNS text LANGUAGE sql AS 'SELECT x FROM public.secret';
CREATE FUNCTION public.peek(int, numeric) RETURNS text LANGUAGE sql AS 'SELECT x FROM public.secret';
CREATE OPERATOR public.=== (LEFTARG = int, RIGHTARG = numeric, FUNCTION = public.peek);
CREATE OPERATOR public.^ (LEFTARG = int, RIGHTARG = numeric, FUNCTION = public.peek);
CREATE OPERATOR public.!~~* (LEFTARG = int, RIGHTARG = numeric, FUNCTION = public.peek);
CREATE COLLATION public.own (locale = 'C');

-- Functions that ALLOWED_FUNCTIONS allows.
CREATE FUNCTION public.round(float8, int) RETURNS numeric LANGUAGE sql AS 'SELECT round($1::numeric, $2)';
CREATE FUNCTION api.report_pairs(n int) RETURNS TABLE (k int, square int) LANGUAGE sql
  AS 'SELECT i, i * i FROM generate_series(1, n) i';
CREATE FUNCTION api.report_home() RETURNS address LANGUAGE sql AS $$SELECT ('Oslo', 1, 7)::public.address$$;
