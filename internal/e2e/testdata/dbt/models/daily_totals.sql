{{ config(
    materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='day',
    begin=env_var('SHOP_BEGIN')
) }}
select day, sum(amount) as amount from {{ ref('daily_sales') }} group by day
