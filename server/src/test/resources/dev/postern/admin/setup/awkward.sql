-- Identifiers that require quoting or escaping, and uuid tenant IDs.
CREATE SCHEMA "Odd ""Schema";
SET search_path = "Odd ""Schema";
CREATE TABLE "Org" ("Id" uuid PRIMARY KEY, "Title" text);
CREATE TABLE "select" ("Id" int PRIMARY KEY, "tenantId" uuid NOT NULL REFERENCES "Org", "a.b" text, "it's, $do$" text,
  "e-mail" text, "pass word" text, "passwordHash" text, "back\slash" json, "{T}" point, "größe 🙂" int, "*" int, U&"line\000Abreak" text, "$1" text, t int,
  U&"no\200Bwidth\+0E0041🙂" text);
CREATE TABLE "x"";DROP TABLE y;--" (id int PRIMARY KEY, "sel ect" int NOT NULL REFERENCES "select", "a:hash" text, phone text);
CREATE TABLE parent (id int PRIMARY KEY, up int NOT NULL REFERENCES "x"";DROP TABLE y;--", note text);
CREATE TABLE U&"esc\001B[2J\000A$do$" ("tenantId" uuid, v text);
INSERT INTO "Org" VALUES ('aaaaaaaa-0000-4000-8000-000000000001','A'),('bbbbbbbb-0000-4000-8000-000000000002','B');
INSERT INTO "select" ("Id", "tenantId", "e-mail") SELECT row_number() OVER (), "Id", 'someone@example.com' FROM "Org";
INSERT INTO "x"";DROP TABLE y;--" VALUES (1,1,'a','555-123-4567'),(2,2,'b',NULL);
INSERT INTO parent VALUES (1,1,'n'),(2,2,'n');
INSERT INTO U&"esc\001B[2J\000A$do$" SELECT "Id", 'v' FROM "Org";
