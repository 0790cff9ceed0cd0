{{ config(materialized='view', event_time='placed_at') }}
select id, placed_at, country, cents from {{ source('raw', 'orders') }}
