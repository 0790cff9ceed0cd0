/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'daily' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'daily' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'orders' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; CREATE TABLE `partita_staged_X` AS select count(*) as n, sum(amount) as total, 'it\'s; -- fine' as note from  (SELECT * FROM `shop`.`public`.`orders` WHERE ((`placed_at` >= TIMESTAMP '2024-03-10 05:00:00+00:00' AND `placed_at` < TIMESTAMP '2024-03-11 04:00:00+00:00') AND (1 = 1 AND `shop` IN ('a')))) AS `orders` # it's {{unknown}}
where placed_at >= TIMESTAMP '2024-03-10 00:00:00-05:00' and shop = 'a'
; SELECT 1 LIMIT 0;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'partita_staged_X' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT CAST(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(`n`, `total`, `note`))) AS NUMERIC)) AS STRING), '' FROM `partita_staged_X` GROUP BY 2;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'partita_staged_X' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'daily' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT * FROM `shop`.`public`.`partita_staged_X` WHERE (1 = 1 AND (1 = 1));

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT count(*) FROM `partita_staged_X`;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'daily' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'partita_staged_X' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; CREATE TABLE IF NOT EXISTS `daily` (`n` INT64, `total` NUMERIC, `note` STRING, `shop` STRING, `day` DATE) PARTITION BY `day` CLUSTER BY `shop`
; SELECT 1 LIMIT 0;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'daily' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT count(*) FROM (SELECT DATE '2024-03-10' AS `day`, `n` AS `n`, `note` AS `note`, 'a' AS `shop`, `total` AS `total` FROM `partita_staged_X`) AS partita_row WHERE ((`day` >= DATE '2024-03-10' AND `day` < DATE '2024-03-11') AND (1 = 1 AND `shop` IN ('a')));

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; MERGE INTO `daily` USING (SELECT DATE '2024-03-10' AS partita_0, `n` AS partita_1, `note` AS partita_2, 'a' AS partita_3, `total` AS partita_4 FROM `partita_staged_X`) AS partita_row ON FALSE WHEN NOT MATCHED BY SOURCE AND ((`day` >= DATE '2024-03-10' AND `day` < DATE '2024-03-11') AND (1 = 1 AND `shop` IN ('a'))) THEN DELETE WHEN NOT MATCHED THEN INSERT (`day`, `n`, `note`, `shop`, `total`) VALUES (partita_0, partita_1, partita_2, partita_3, partita_4)
; SELECT 1 LIMIT 0;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; SELECT count(*), '', 0, CAST(floor(UNIX_SECONDS(TIMESTAMP(`day`, 'UTC')) / 86400) AS BIGINT) * 86400, `shop` FROM `daily` WHERE (`day` >= DATE '2024-03-10' AND `day` < DATE '2024-03-11') AND (`shop` IN ('a', '') OR `shop` IS NULL) GROUP BY 4, 5;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:daily,partita_partition:2024-03-10_a'; DROP TABLE `partita_staged_X`
; SELECT 1 LIMIT 0;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:raw_orders'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'orders' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:raw_orders'; SELECT p.partition_id, CONCAT(CAST(UNIX_MICROS(p.last_modified_time) AS STRING), ' ', CAST(p.total_rows AS STRING)) FROM `shop`.`public`.INFORMATION_SCHEMA.PARTITIONS AS p JOIN `shop`.`public`.INFORMATION_SCHEMA.TABLES AS t ON p.table_name = t.table_name WHERE p.table_name = 'orders' AND t.table_type = 'BASE TABLE';

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:raw_orders'; SELECT count(*), '', 0, CAST(floor(UNIX_SECONDS(`placed_at`) / 3600) AS BIGINT) * 3600, `shop` FROM `orders` WHERE (`placed_at` >= TIMESTAMP '2024-03-10 05:00:00+00:00' AND `placed_at` < TIMESTAMP '2024-03-11 04:00:00+00:00') GROUP BY 4, 5;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:raw_orders'; SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' FROM `shop`.`public`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'orders' AND is_hidden = 'NO' ORDER BY ordinal_position;

/* partita X */ SET @@time_zone = 'America/New_York'; SET @@query_label = 'partita_dataset:raw_orders'; SELECT count(*), '', 0, CAST(floor(UNIX_SECONDS(`placed_at`) / 3600) AS BIGINT) * 3600, `shop` FROM `orders` WHERE (`placed_at` >= TIMESTAMP '2024-03-10 05:00:00+00:00' AND `placed_at` < TIMESTAMP '2024-03-11 04:00:00+00:00') AND (`shop` IN ('a', '') OR `shop` IS NULL) GROUP BY 4, 5;

