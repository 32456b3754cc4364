package tool

import (
	"cmp"
	"iter"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/planward/planward/internal/tfconfig"
)

// Requirements is what can be told of a configuration's providers before init has fetched its modules.
type Requirements struct {
	// Providers holds version constraints by source, as host/namespace/type.
	// The host is empty where it is the default of a tool that is not known.
	Providers map[string][]string
	// RemoteModules are the sources and versions of modules outside the repository, which can need more.
	RemoteModules []string
}

// maxModules bounds the walk, which a symlink could lead in a circle.
const maxModules = 1000

// Requirements reads the module and the local modules that it calls.
func (m *Module) Requirements() Requirements {
	r := Requirements{Providers: map[string][]string{}}
	for module := range m.withLocalModules() {
		module.addProviders(r.Providers)
		for _, call := range module.Blocks.OfType("module") {
			if _, local := module.localSource(call); !local {
				source, _ := tfconfig.Literal(tfconfig.Attribute(call.Body, "source"))
				version, _ := tfconfig.Literal(tfconfig.Attribute(call.Body, "version"))
				r.RemoteModules = append(r.RemoteModules, source+" "+version)
			}
		}
	}
	return r
}

// withLocalModules yields the module, and once each local module that it calls at any depth.
func (m *Module) withLocalModules() iter.Seq[*Module] {
	return func(yield func(*Module) bool) {
		seen := map[string]bool{m.Dir: true}
		for queue := []*Module{m}; len(queue) > 0 && len(seen) < maxModules && yield(queue[0]); queue = queue[1:] {
			for _, call := range queue[0].Blocks.OfType("module") {
				if dir, local := queue[0].localSource(call); local && !seen[dir] {
					seen[dir] = true
					if child, err := ReadModule(m.checkout, dir, m.registry); err == nil {
						queue = append(queue, child)
					}
				}
			}
		}
	}
}

// localSource is the directory of the module that a block calls. Only the root module's variables are known.
func (m *Module) localSource(call *hcl.Block) (dir string, local bool) {
	e := tfconfig.Evaluation{Module: m.Module}
	source, _ := e.Text(tfconfig.Attribute(call.Body, "source"))
	known := !e.UsedVariable || m.Inputs.Env != nil
	return path.Join(m.Dir, source), known && (strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../"))
}

type requirement struct{ source, constraint string }

func (m *Module) addProviders(to map[string][]string) {
	byName := map[string]requirement{}
	for _, block := range m.Blocks {
		if block.Type == "provider" || len(block.Labels) == 2 {
			byName[providerName(block)] = requirement{}
		}
	}
	for _, block := range m.Settings().OfType("required_providers") {
		attributes, _ := block.Body.JustAttributes()
		for name, a := range attributes {
			byName[name] = readRequirement(a.Expr)
		}
	}
	for name, r := range byName {
		source := strings.ToLower(cmp.Or(r.source, name))
		if source == "terraform" || strings.HasPrefix(source, "terraform.io/builtin/") {
			continue
		}
		switch strings.Count(source, "/") {
		case 0:
			source = m.registry + "/hashicorp/" + source
		case 1:
			source = m.registry + "/" + source
		}
		constraints := to[source]
		if r.constraint != "" {
			constraints = append(constraints, r.constraint)
		}
		to[source] = constraints
	}
}

// providerName is the local name of the provider that a block uses.
func providerName(block *hcl.Block) string {
	if block.Type == "provider" {
		return block.Labels[0]
	}
	if expr := tfconfig.Attribute(block.Body, "provider"); expr != nil {
		if reference, diags := hcl.AbsTraversalForExpr(expr); !diags.HasErrors() {
			return reference.RootName()
		}
	}
	name, _, _ := strings.Cut(block.Labels[0], "_")
	return name
}

func readRequirement(expr hcl.Expression) requirement {
	var r requirement
	pairs, diags := hcl.ExprMap(expr)
	if diags.HasErrors() {
		r.constraint, _ = tfconfig.Literal(expr) // Before Terraform 0.13 the entry was only a version.
	}
	for _, pair := range pairs {
		switch key, _ := tfconfig.Literal(pair.Key); key {
		case "source":
			r.source, _ = tfconfig.Literal(pair.Value)
		case "version":
			r.constraint, _ = tfconfig.Literal(pair.Value)
		}
	}
	return r
}
