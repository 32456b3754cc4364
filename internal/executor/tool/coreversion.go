package tool

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/planward/planward/internal/tfconfig"
)

var languageSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "compatible_with"}}}

// RequiredVersions are the constraints on the tool's version, of the module and of the local modules that it calls.
func (m *Module) RequiredVersions() []string {
	var all []string
	for module := range m.withLocalModules() {
		all = append(all, module.ownRequiredVersions()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (m *Module) ownRequiredVersions() []string {
	// In a module that has a language block, required_version is meant for Terraform.
	var forOpenTofu hcl.Blocks
	for _, block := range m.Blocks.OfType("language") {
		forOpenTofu = append(forOpenTofu, tfconfig.BlocksOf(block.Body, languageSchema)...)
	}
	if found := constraints(forOpenTofu, "opentofu"); found != nil && m.registry == OpenTofuRegistry {
		return found
	}
	return constraints(m.Blocks.OfType("terraform"), "required_version")
}

// constraints collects an attribute of blocks. One in an override file replaces all before it.
func constraints(blocks hcl.Blocks, name string) (found []string) {
	for _, block := range blocks {
		if constraint, _ := tfconfig.Literal(tfconfig.Attribute(block.Body, name)); constraint != "" {
			if tfconfig.IsOverride(block.DefRange.Filename) {
				found = nil
			}
			found = append(found, constraint)
		}
	}
	return found
}
