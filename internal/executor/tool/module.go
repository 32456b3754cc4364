package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/planward/planward/internal/executor/workdir"
)

const maxConfigBytes = 16 << 20

// Module is the configuration in one directory, read as far as Planward needs
// it before init. What is wrong in it is left for the tool to report.
type Module struct {
	checkout *os.Root
	dir      string
	registry string
	// blocks are the top-level blocks, those of override files last.
	blocks hcl.Blocks
	inputs Inputs
	// named is filled by expressions, when that is first called.
	named map[string][]hcl.Expression
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "terraform"},
	{Type: "language"},
	{Type: "locals"},
	{Type: "provider", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "data", LabelNames: []string{"type", "name"}},
	{Type: "ephemeral", LabelNames: []string{"type", "name"}},
}}

var settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "backend", LabelNames: []string{"type"}},
	{Type: "state_store", LabelNames: []string{"type"}},
	{Type: "cloud"},
	{Type: "encryption"},
	{Type: "required_providers"},
}}

// ReadModule reads dir, a directory of the checkout, as the tool of that DefaultRegistry would.
func ReadModule(checkout *os.Root, dir, registry string) (*Module, error) {
	entries, err := workdir.ReadDir(checkout, dir)
	if err != nil {
		return nil, fmt.Errorf("read the working directory %q: %w", dir, err)
	}
	names := configFiles(entries, registry != TerraformRegistry)
	if len(names) == 0 {
		advice := "set working_directory to the directory that holds them"
		if len(configFiles(entries, true)) > 0 {
			advice = "only the tool OPENTOFU reads its .tofu files"
		} else if isUnit(checkout, dir) {
			advice = "it is a Terragrunt unit, so give the action terragrunt: true"
		}
		return nil, fmt.Errorf("the working directory %q has no .tf files: %s", dir, advice)
	}
	m := &Module{checkout: checkout, dir: dir, registry: registry}
	for _, name := range names {
		body, err := parseFile(checkout, path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		m.blocks = append(m.blocks, blocksOf(body, fileSchema)...)
	}
	return m, nil
}

// configFiles picks the files that the tool loads, in the order in which they take effect.
func configFiles(entries []fs.DirEntry, readsTofu bool) []string {
	present := map[string]bool{}
	for _, e := range entries {
		present[e.Name()] = !e.IsDir()
	}
	var primary, overrides []string
	for _, e := range entries {
		name := e.Name()
		native := strings.TrimSuffix(name, ".json")
		ext := path.Ext(native)
		stem := strings.TrimSuffix(native, ext)
		shadowed := readsTofu && present[stem+".tofu"+name[len(native):]]
		loaded := ext == ".tf" && !shadowed || ext == ".tofu" && readsTofu
		switch {
		case !loaded || e.IsDir() || strings.HasPrefix(name, "."):
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return slices.Concat(primary, overrides)
}

func isOverride(file string) bool {
	native := strings.TrimSuffix(path.Base(file), ".json")
	stem := strings.TrimSuffix(native, path.Ext(native))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// parseFile gives HCL the file's own bytes, as the tools do, so that both see the same blocks.
// HCL skips a byte order mark itself.
func parseFile(checkout *os.Root, name string) (hcl.Body, error) {
	raw, err := workdir.ReadFile(checkout, name, maxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not in the repository: commit it, or correct the path", name)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s, which must be a file inside the repository: %w", name, err)
	}
	return parse(raw, name)
}

func parse(raw []byte, name string) (hcl.Body, error) {
	if strings.HasSuffix(name, ".json") {
		if !json.Valid(raw) { // It also refuses what is too deep.
			return hcl.EmptyBody(), nil
		}
		file, _ := hcljson.Parse(raw, name)
		return file.Body, nil
	}
	if tooDeep(raw) {
		return nil, fmt.Errorf("%s nests more than %d deep or has more than %d blocks: flatten or split it", name, maxDepth, maxBraces)
	}
	file, _ := hclsyntax.ParseConfig(raw, name, hcl.InitialPos)
	return file.Body, nil
}

func blocksOf(body hcl.Body, schema *hcl.BodySchema) hcl.Blocks {
	content, _, _ := body.PartialContent(schema)
	return content.Blocks
}

// settings are the blocks inside the module's terraform blocks.
func (m *Module) settings() hcl.Blocks {
	var all hcl.Blocks
	for _, block := range m.blocks.OfType("terraform") {
		all = append(all, blocksOf(block.Body, settingsSchema)...)
	}
	return all
}

// attribute returns nil for one that is not set.
func attribute(body hcl.Body, name string) hcl.Expression {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if a := content.Attributes[name]; a != nil {
		return a.Expr
	}
	return nil
}

// maxLiteralBytes keeps evaluation cheap: a path, source or version is short.
const maxLiteralBytes = 4096

// literal is the value of an expression that is a plain string. A null or missing one is empty.
func literal(expr hcl.Expression) (string, bool) {
	if expr == nil {
		return "", true
	}
	if !cheap(expr) {
		return "", false
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return "", false
	}
	return asText(value)
}

// cheap refuses what is long, and loops, which could compute for ever even without a variable.
func cheap(expr hcl.Expression) bool {
	r := expr.Range()
	ok := r.End.Byte-r.Start.Byte <= maxLiteralBytes
	if native, isNative := expr.(hclsyntax.Expression); ok && isNative {
		_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics {
			_, loop := n.(*hclsyntax.ForExpr)
			ok = ok && !loop
			return nil
		})
	}
	return ok
}

func asText(value cty.Value) (string, bool) {
	switch {
	case !value.IsKnown():
		return "", false
	case value.IsNull():
		return "", true
	case value.Type() != cty.String:
		return "", false
	}
	return value.AsString(), true
}
