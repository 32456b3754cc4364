package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
)

func (c *client) grants(project api.ProjectClient) ([]api.Grant, error) {
	return fetchPages(c.ctx, 0, project.Grants, func(l *api.GrantList) ([]api.Grant, api.Page) { return l.Grants, l.Page })
}

// findGrant takes a group's name or an email, and returns nil if that has no grant.
func (c *client) findGrant(project api.ProjectClient, name string) (*api.Grant, error) {
	grants, err := c.grants(project)
	if i := slices.IndexFunc(grants, func(g api.Grant) bool { return strings.EqualFold(g.Name, name) }); i >= 0 {
		return &grants[i], nil
	}
	return nil, err
}

func (c *client) createGrant(project api.ProjectClient, name string, role api.Role) (*api.Grant, error) {
	if strings.Contains(name, "@") {
		ids, err := c.memberIDs([]string{name})
		if err != nil {
			return nil, err
		}
		return project.CreateGrant(c.ctx, api.GrantRequest{MemberID: ids[0], Role: role})
	}
	g, err := c.needGroup(name)
	if err != nil {
		return nil, err
	}
	return project.CreateGrant(c.ctx, api.GrantRequest{GroupID: g.ID, Role: role})
}

func newGrantCommand() *cobra.Command {
	c := &client{}
	var role string
	set := c.projectCommand("set GROUP|EMAIL", "Give a group or a member a role in the project", func(project api.ProjectClient, args []string) error {
		g, err := c.findGrant(project, args[0])
		if g != nil {
			g, err = project.UpdateGrant(c.ctx, g.ID, api.GrantRequest{Role: api.Role(role)})
		} else if err == nil {
			g, err = c.createGrant(project, args[0], api.Role(role))
		}
		if err != nil {
			return err
		}
		return printResult(c.output, g, "%s is at least %s in %s.", g.Name, g.Role, c.projectName)
	})
	roleFlag(set, &role, auth.GrantableRoles)
	_ = set.MarkFlagRequired("role") // the flag exists

	return c.inProject(group("grant", "Give roles in one project", set,
		c.projectCommand("list", "List the project's grants", func(project api.ProjectClient, _ []string) error {
			grants, err := c.grants(project)
			if err != nil {
				return err
			}
			return printTable(c.output, grants, "NAME ROLE", func(g api.Grant) []string { return []string{g.Name, string(g.Role)} })
		}),
		c.projectCommand("delete GROUP|EMAIL", "Take a grant away", func(project api.ProjectClient, args []string) error {
			g, err := c.findGrant(project, args[0])
			if err != nil {
				return err
			}
			if g == nil {
				return fmt.Errorf("%s has no grant in this project: `planward grant list` shows who has", args[0])
			}
			if err := project.DeleteGrant(c.ctx, g.ID); err != nil {
				return err
			}
			return printResult(c.output, g, "Deleted the grant of %s.", g.Name)
		}),
	))
}
