-- The count of one day.
select count(*) as n
from store.folder
