// Command planward runs OpenTofu and Terraform in pipelines and serves their diffs.
package main

import (
	"os"

	"github.com/planward/planward/internal/cli"
)

func main() { os.Exit(cli.Main()) }
