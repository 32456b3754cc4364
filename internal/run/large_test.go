package run

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/planward/planward/api"
)

func TestTheDestroyRecipesTakeAnyNumberOfResources(t *testing.T) {
	addresses := make([]string, 12000)
	for i := range addresses {
		addresses[i] = fmt.Sprintf(`module.network.module.zones["eu-central-1"].aws_route53_record.service["host-%05d.internal.example.com"]`, i)
	}
	for _, recipe := range []string{"destroy", "approve-destroys"} {
		yaml, err := os.ReadFile("../../examples/recipes/" + recipe + ".yml")
		if err != nil {
			t.Fatal(err)
		}
		m := machineOf(t, string(yaml))
		m.advance()
		result := destroys(addresses...)
		result.Summary.Changes.Replaced = []string{"aws_db_instance.main"}
		m.finish(result)
		if m.Status != api.StatusWaiting {
			t.Fatalf("%s is %s: %s", recipe, m.Status, m.Error)
		}
		shown := m.Gate().Description
		_, note, _ := strings.Cut(shown, "…")
		says(t, note, fmt.Sprintf("and %d more lines", len(addresses)-strings.Count(shown, "module.network")))
		if recipe == "approve-destroys" {
			says(t, note, "Replaces: aws_db_instance.main")
		}

		equal(t, "approval", m.approveAs("", approver), nil)
		m.advance()
		if _, err := m.Scope(m.vars, m.Active()[0]).Resolved(); err != nil {
			t.Errorf("the variables of the Apply: %v", err)
		}
	}
}

// Allocations count work without a clock.
func TestTheWorkForAStepDoesNotGrowWithTheRun(t *testing.T) {
	for name, setUp := range map[string]func(int) *machine{"skipped": skippedPlans, "planned": plannedLoops} {
		perAction := func(actions int) float64 {
			return testing.AllocsPerRun(1, func() { setUp(actions).advance() }) / float64(actions)
		}
		if few, many := perAction(4), perAction(16); many > 1.25*few {
			t.Errorf("%s: %.0f allocations for each of 4 actions, and %.0f for each of 16", name, few, many)
		}
	}
}
