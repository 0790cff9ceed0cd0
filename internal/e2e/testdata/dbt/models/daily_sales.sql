{{ config(
    materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='day',
    begin=env_var('SHOP_BEGIN'), lookback=2, schema='marts', alias='sales'
) }}
select date_trunc('day', placed_at) as day, region, sum(amount) as amount
from {{ ref('priced_orders') }} as orders
join {{ ref('countries') }} using (country)
group by all
