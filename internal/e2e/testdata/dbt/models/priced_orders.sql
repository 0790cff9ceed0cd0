{{ config(materialized='ephemeral', event_time='placed_at') }}
select id, placed_at, country, {{ dollars('cents') }} as amount from {{ ref('stg_orders') }}
