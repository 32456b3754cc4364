// Package e2e tests the planward binary as its users meet it.
package e2e

import (
	"testing"

	h "github.com/planward/planward/test/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
