{{ config(materialized='table') }}
select region, sum(amount) as amount from {{ ref('daily_sales') }} group by region
