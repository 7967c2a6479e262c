SELECT setseed(0.5);
CREATE TABLE customers AS
    SELECT g AS id, 'User' || g || '@example.com' AS email, md5(g::text) AS name, 'C' || g % 50 AS country,
           jsonb_build_object('ref', 'r' || g) AS profile, ARRAY['t' || g, 'all'] AS tags
    FROM generate_series(1, 50000) g;
CREATE TABLE orders AS
    SELECT g AS id, 1 + (random() * 49999)::int AS customer_id, (ARRAY['paid', 'sent', 'new'])[1 + g % 3] AS status,
           timestamp '2024-01-01' + random() * interval '700 days' AS placed_at, (random() * 1000)::numeric(8, 2) AS total,
           md5(g::text) AS "Invoice No", 1 + (random() * 20000)::int AS coupon, 1 + (random() * 20000)::int AS referrer
    FROM generate_series(1, 100000) g;
CREATE TABLE items AS
    SELECT g AS id, 1 + (random() * 99999)::int AS order_id, 1 + (random() * 9999)::int AS product_id, 1 + g % 5 AS quantity
    FROM generate_series(1, 200000) g;
CREATE TABLE events (id int, device int, day int) PARTITION BY LIST (day);
DO $$BEGIN FOR day IN 0..19 LOOP
    EXECUTE format('CREATE TABLE events_%1$s PARTITION OF events FOR VALUES IN (%1$s)', day);
END LOOP; END$$;
INSERT INTO events SELECT g, (random() * 20000)::int, g % 20 FROM generate_series(1, 100000) g;
CREATE TABLE countries AS SELECT 'C' || g AS code FROM generate_series(0, 49) g;
ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
ALTER TABLE items ADD PRIMARY KEY (id);
CREATE VIEW sales AS SELECT i.product_id AS product, o.total FROM items i JOIN orders o ON o.id = i.order_id;
-- ANALYZE then reads every customer. A random sample can put a histogram bound inside the range of the LIKE query.
ALTER TABLE customers ALTER name SET STATISTICS 200;
ANALYZE;
