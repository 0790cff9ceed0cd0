select '{{.DSTART}}'
