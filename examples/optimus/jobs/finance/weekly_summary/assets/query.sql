select date('{{ .DSTART | Date }}') as week, sum(revenue) as revenue
from `bookshop-data`.`sales`.`revenue`
where day >= '{{ .DSTART | Date }}' and day < '{{ .DEND | Date }}'
