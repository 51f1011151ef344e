-- A made-up hardware shop.
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price_cents INTEGER, in_stock INTEGER);
CREATE TABLE sales (id INTEGER PRIMARY KEY, product_id INTEGER REFERENCES products, quantity INTEGER, day TEXT);

INSERT INTO products VALUES
  (1, 'Hammer', 'tools', 1450, 12),
  (2, 'Hand saw', 'tools', 2200, 0),
  (3, 'Bolt M8', 'fasteners', 35, 840),
  (4, 'Wood screw', 'fasteners', 8, 5200),
  (5, 'Primer, 1 l', 'paint', 1190, 7),
  (6, 'Brush', 'paint', 420, 31);

INSERT INTO sales VALUES
  (1, 1, 2, '2026-03-02'),
  (2, 3, 120, '2026-03-02'),
  (3, 5, 4, '2026-03-03'),
  (4, 2, 3, '2026-03-05'),
  (5, 4, 500, '2026-03-05'),
  (6, 6, 6, '2026-03-06');
