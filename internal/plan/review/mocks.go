package review

import (
	"strings"

	"github.com/planward/planward/api"
)

// mocked is the finding of a Terragrunt plan that took mock outputs for its dependencies, or nil.
func mocked(c Context) *api.Finding {
	if len(c.Mocked) == 0 {
		return nil
	}
	return &api.Finding{
		Code: "MOCK_OUTPUTS", Severity: api.RiskMedium, Addresses: []string{},
		Message: "This plan was made with mock outputs, and cannot be applied\nDependencies: " + c.scrub(strings.Join(abridge(c.Mocked), ", ")),
		Advice:  "Apply the units that this one depends on, and plan again.",
	}
}
