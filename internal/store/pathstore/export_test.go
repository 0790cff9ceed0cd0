package pathstore

var ParquetSchema = parquetSchema
