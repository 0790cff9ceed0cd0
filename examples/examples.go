// Package examples embeds the example projects, for `partita init --example`.
package examples

import "embed"

// Names are the examples, each a folder of Files.
var Names = []string{"weather", "flights", "shop", "optimus"}

// Files names each source, so that what a build leaves in a checkout is never embedded.
//
//go:embed weather/README.md weather/partita.yaml weather/data
//go:embed flights/README.md flights/partita.yaml flights/data
//go:embed shop/README.md shop/partita.yaml shop/data
//go:embed optimus/README.md optimus/optimus.yaml optimus/presets.yaml optimus/jobs
var Files embed.FS
