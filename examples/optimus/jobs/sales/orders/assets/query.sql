select order_id, isbn, quantity, price, placed_at
from `bookshop-data.landing.checkout_events`
where placed_at >= '{{.DSTART}}' and placed_at < '{{.DEND}}'
