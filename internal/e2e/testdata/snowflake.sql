-- {"partita_dataset":"daily"}
DESCRIBE TABLE "DAILY";

-- {"partita_dataset":"daily"}
DESCRIBE TABLE "DAILY";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "ORDERS";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
CREATE TRANSIENT TABLE "PARTITA_STAGED_X" AS select count(*) as n, sum(amount) as total, 'it\'s; -- fine' as note from  (SELECT * FROM "SHOP"."PUBLIC"."ORDERS" WHERE (("PLACED_AT" >= CAST('2024-03-10 05:00:00+00:00' AS TIMESTAMP_LTZ) AND "PLACED_AT" < CAST('2024-03-11 04:00:00+00:00' AS TIMESTAMP_LTZ)) AND (1 = 1 AND "SHOP" IN ('a')))) AS orders // it's {{unknown}}
where placed_at >= CAST('2024-03-10 00:00:00-05:00' AS TIMESTAMP_LTZ) and shop = 'a';

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "PARTITA_STAGED_X";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
SELECT CAST(SUM(HASH("N", "TOTAL", "NOTE")) AS VARCHAR), '' FROM "PARTITA_STAGED_X" GROUP BY 2;

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "PARTITA_STAGED_X";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "DAILY";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
SELECT * FROM "SHOP"."PUBLIC"."PARTITA_STAGED_X" WHERE (1 = 1 AND (1 = 1));

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
SELECT count(*) FROM "PARTITA_STAGED_X";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "DAILY";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "PARTITA_STAGED_X";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
CREATE TABLE IF NOT EXISTS "DAILY" ("N" NUMBER(38,0), "TOTAL" FLOAT, "NOTE" VARCHAR, "SHOP" VARCHAR, "DAY" DATE);

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DESCRIBE TABLE "DAILY";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
SELECT count(*) FROM (SELECT CAST('2024-03-10' AS DATE) AS "DAY", "N" AS "N", "NOTE" AS "NOTE", 'a' AS "SHOP", "TOTAL" AS "TOTAL" FROM "PARTITA_STAGED_X") AS partita_row WHERE (("DAY" >= CAST('2024-03-10' AS DATE) AND "DAY" < CAST('2024-03-11' AS DATE)) AND (1 = 1 AND "SHOP" IN ('a')));

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
BEGIN TRANSACTION;

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DELETE FROM "DAILY" WHERE (("DAY" >= CAST('2024-03-10' AS DATE) AND "DAY" < CAST('2024-03-11' AS DATE)) AND (1 = 1 AND "SHOP" IN ('a')));

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
INSERT INTO "DAILY" ("DAY", "N", "NOTE", "SHOP", "TOTAL") SELECT CAST('2024-03-10' AS DATE), "N", "NOTE", 'a', "TOTAL" FROM "PARTITA_STAGED_X";

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
COMMIT;

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
SELECT count(*), '', 0, CAST(floor(DATE_PART(epoch_second, DATE_TRUNC('second', CAST("DAY" AS TIMESTAMP_NTZ))) / 86400) AS BIGINT) * 86400, "SHOP" FROM "DAILY" WHERE ("DAY" >= CAST('2024-03-10' AS DATE) AND "DAY" < CAST('2024-03-11' AS DATE)) AND ("SHOP" IN ('a', '') OR "SHOP" IS NULL) GROUP BY 4, 5;

-- {"partita_dataset":"daily","partita_partition":"2024-03-10|a"}
DROP TABLE "PARTITA_STAGED_X";

-- {"partita_dataset":"raw.orders"}
DESCRIBE TABLE "ORDERS";

-- {"partita_dataset":"raw.orders"}
SHOW TABLES LIKE 'ORDERS' IN SCHEMA;

-- {"partita_dataset":"raw.orders"}
SELECT CAST(SYSTEM$LAST_CHANGE_COMMIT_TIME('"ORDERS"') AS VARCHAR);

-- {"partita_dataset":"raw.orders"}
SELECT count(*), '', 0, CAST(floor(DATE_PART(epoch_second, DATE_TRUNC('second', "PLACED_AT")) / 3600) AS BIGINT) * 3600, "SHOP" FROM "ORDERS" WHERE ("PLACED_AT" >= CAST('2024-03-10 05:00:00+00:00' AS TIMESTAMP_LTZ) AND "PLACED_AT" < CAST('2024-03-11 04:00:00+00:00' AS TIMESTAMP_LTZ)) GROUP BY 4, 5;

-- {"partita_dataset":"raw.orders"}
DESCRIBE TABLE "ORDERS";

-- {"partita_dataset":"raw.orders"}
SELECT count(*), '', 0, CAST(floor(DATE_PART(epoch_second, DATE_TRUNC('second', "PLACED_AT")) / 3600) AS BIGINT) * 3600, "SHOP" FROM "ORDERS" WHERE ("PLACED_AT" >= CAST('2024-03-10 05:00:00+00:00' AS TIMESTAMP_LTZ) AND "PLACED_AT" < CAST('2024-03-11 04:00:00+00:00' AS TIMESTAMP_LTZ)) AND ("SHOP" IN ('a', '') OR "SHOP" IS NULL) GROUP BY 4, 5;

