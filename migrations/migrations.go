// Package migrations holds the database schema. A released file is never edited.
package migrations

import "embed"

// FS holds the goose migrations.
//
//go:embed *.sql
var FS embed.FS
