-- Every value is derived from the row's id, so that OrdersQuery can verify a result without querying the database.
CREATE TABLE orders (
    id integer PRIMARY KEY,
    tenant_id integer NOT NULL,
    customer_id integer NOT NULL,
    reference text NOT NULL,
    status text NOT NULL,
    total numeric(10, 2) NOT NULL,
    placed_at timestamptz NOT NULL
);
INSERT INTO orders
SELECT id, id / 1500, id % 5000, 'ORD-' || id || '-X', (ARRAY['open', 'paid', 'shipped'])[id % 3 + 1],
       id * 37 % 100000 / 100.0, timestamptz '2025-01-01 00:00Z' + id * interval '1 minute'
FROM generate_series(0, 299999) id;
CREATE INDEX ON orders (tenant_id, id);

CREATE TABLE customers (id integer, tenant_id integer, name text NOT NULL, email text NOT NULL, PRIMARY KEY (tenant_id, id));
INSERT INTO customers
SELECT customer_id, tenant_id, 'Customer ' || customer_id, 'c' || customer_id || '@example.com' FROM orders WHERE id % 30 = 0;

ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON orders USING (tenant_id = current_setting('app.tenant_id')::integer);
CREATE POLICY tenant ON customers USING (tenant_id = current_setting('app.tenant_id')::integer);
GRANT SELECT ON orders, customers TO agent;
