-- A database with bigint tenants and no row-level security. Each tenant has 300 orders, with one line each.
CREATE TABLE tenants (id bigint PRIMARY KEY, title text);
CREATE TABLE plans (id int PRIMARY KEY, title text);
CREATE TABLE customers (
  id int PRIMARY KEY, tenant_id bigint NOT NULL REFERENCES tenants, name text, email text, password_hash text);
CREATE TABLE coupons (id int PRIMARY KEY, tenant_id bigint NOT NULL REFERENCES tenants);
CREATE TABLE orders (id int PRIMARY KEY, tenant_id bigint NOT NULL REFERENCES tenants, total numeric);
CREATE TABLE api_keys (tenant_id bigint, secret text);

-- Tables with only a foreign key path to the tenant: a nullable key before a NOT NULL key, a chain,
-- two NOT NULL keys, and two nullable keys.
CREATE TABLE lines (id int PRIMARY KEY, coupon_id int REFERENCES coupons, order_id int NOT NULL REFERENCES orders);
CREATE TABLE line_notes (line_id int NOT NULL REFERENCES lines, note text);
CREATE TABLE reviews (
  id int PRIMARY KEY, customer_id int NOT NULL REFERENCES customers, order_id int NOT NULL REFERENCES orders);
CREATE TABLE remarks (id int PRIMARY KEY, customer_id int REFERENCES customers, order_id int REFERENCES orders);

CREATE TABLE events (tenant_id bigint NOT NULL, day date NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE payments (order_id int NOT NULL, day date NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE payments_2025 PARTITION OF payments FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
ALTER TABLE payments_2025 ADD FOREIGN KEY (order_id) REFERENCES orders;

CREATE VIEW order_count WITH (security_invoker) AS SELECT count(*) AS n FROM orders;
CREATE VIEW all_orders AS SELECT id, tenant_id FROM orders;
CREATE MATERIALIZED VIEW totals AS SELECT tenant_id, sum(total) FROM orders GROUP BY 1;

INSERT INTO tenants SELECT n, 'Tenant ' || n FROM generate_series(1, 3) n;
INSERT INTO plans VALUES (1, 'free');
INSERT INTO customers SELECT n, n, 'Ann', 'ann@example.com', 'classified' FROM generate_series(1, 3) n;
INSERT INTO coupons SELECT n, n FROM generate_series(1, 3) n;
INSERT INTO orders SELECT n, (n - 1) % 3 + 1, n FROM generate_series(1, 900) n;
INSERT INTO lines SELECT n, NULL, n FROM generate_series(1, 900) n;
INSERT INTO line_notes SELECT n, 'note ' || n FROM generate_series(1, 900) n;
INSERT INTO events SELECT n, '2025-02-02' FROM generate_series(1, 3) n;
INSERT INTO payments SELECT n, '2025-02-02' FROM generate_series(1, 3) n;
-- The rows with id 12 reference two tenants, so they are visible to neither.
INSERT INTO reviews VALUES (1, 1, 1), (2, 2, 2), (12, 1, 2);
INSERT INTO remarks VALUES (1, 1, NULL), (2, NULL, 2), (12, 1, 2), (0, NULL, NULL);
