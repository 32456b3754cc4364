// Package examples holds configurations and pipelines that run without a cloud account.
package examples

import "embed"

// Demo is the repository of `planward demo`, under demo/.
//
//go:embed demo
var Demo embed.FS
