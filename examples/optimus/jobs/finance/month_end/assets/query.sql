select date('{{ .DSTART | Date }}') as month, sum(revenue) as revenue
from `bookshop-data.sales.revenue`
where day between '{{ .DSTART | Date }}' and '{{ .DEND | Date }}'
