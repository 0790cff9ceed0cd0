select r.day, r.revenue + coalesce(before.total, 0) as total
from bookshop-data.sales.revenue r
left join `{{.JOB_DESTINATION}}` before on before.day = r.day - 1
where r.day = '{{ .DSTART | Date }}'
