package project

import _ "embed"

// Schema is a JSON Schema of the project file, for editors. It knows the usual
// spellings; Load also takes others, and checks what a schema cannot.
//
//go:embed schema.json
var Schema string
