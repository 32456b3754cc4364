package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planward/planward/api"
)

func (c *client) members() ([]api.Member, error) {
	return fetchPages(c.ctx, 0, c.workspace.Members, func(l *api.MemberList) ([]api.Member, api.Page) { return l.Members, l.Page })
}

// memberCommand is command for what has EMAIL as its first argument. Run gets the others.
func (c *client) memberCommand(use, short string, run func(api.Member, []string) error) *cobra.Command {
	return c.command(use, short, func(args []string) error {
		members, err := c.members()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(members, func(m api.Member) bool { return strings.EqualFold(m.Email, args[0]) })
		if i < 0 {
			return fmt.Errorf("%s is not a member: `planward member list` shows who is", args[0])
		}
		return run(members[i], args[1:])
	})
}

func newMemberCommand() *cobra.Command {
	c := &client{}
	var role, name string
	request := func() api.MemberRequest {
		return api.MemberRequest{Role: given(c, "role", api.Role(role)), Name: given(c, "name", name)}
	}
	add := c.command("add EMAIL", "Add a member, by default as a VIEWER", func(args []string) error {
		req := request()
		req.Email = &args[0]
		m, err := c.workspace.CreateMember(c.ctx, req)
		if err != nil {
			return err
		}
		return printResult(c.output, m, "Added %s as %s.", m.Email, m.Role)
	})
	add.ValidArgsFunction = cobra.NoFileCompletions
	update := c.memberCommand("update EMAIL", "Change a member's role or name", func(old api.Member, _ []string) error {
		m, err := c.workspace.UpdateMember(c.ctx, old.ID, request())
		if err != nil {
			return err
		}
		return printResult(c.output, m, "%s is %s.", m.Email, m.Role)
	})
	roles := []string{string(api.RoleViewer), string(api.RoleRunner), string(api.RoleApprover), string(api.RoleAdmin)}
	for _, cmd := range []*cobra.Command{add, update} {
		cmd.Flags().StringVar(&role, "role", "", "one of "+strings.Join(roles, ", "))
		cmd.Flags().StringVar(&name, "name", "", "the name that pages show")
		_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(roles, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	}

	return c.inWorkspace(group("member", "Add and remove members, and make their tokens", add, update, c.tokenCommand(),
		c.command("list", "List the members", func([]string) error {
			members, err := c.members()
			if err != nil {
				return err
			}
			return printTable(c.output, members, "EMAIL ROLE NAME", func(m api.Member) []string { return []string{m.Email, string(m.Role), m.Name} })
		}),
		c.memberCommand("remove EMAIL", "Remove a member and revoke their tokens", func(m api.Member, _ []string) error {
			if err := c.workspace.DeleteMember(c.ctx, m.ID); err != nil {
				return err
			}
			return printResult(c.output, m, "Removed %s.", m.Email)
		}),
	))
}

func (c *client) tokens(m api.Member) ([]api.Token, error) {
	find := func(ctx context.Context, o api.PageOptions) (*api.TokenList, error) {
		return c.workspace.Tokens(ctx, m.ID, o)
	}
	return fetchPages(c.ctx, 0, find, func(l *api.TokenList) ([]api.Token, api.Page) { return l.Tokens, l.Page })
}

func (c *client) tokenCommand() *cobra.Command {
	var req api.TokenRequest
	var life time.Duration
	create := c.memberCommand("create EMAIL", "Make a token and print it, this once", func(m api.Member, _ []string) error {
		if c.cmd.Flags().Changed("expires-in") {
			if life <= 0 {
				return errors.New("--expires-in must be above 0, such as 720h")
			}
			req.ExpiresAt = new(time.Now().Add(life))
		}
		token, err := c.workspace.CreateToken(c.ctx, m.ID, req)
		if err != nil {
			return err
		}
		return printResult(c.output, token, "%s", token.Token)
	})
	create.Flags().StringVar(&req.Name, "name", "", "what the token is for")
	create.Flags().DurationVar(&life, "expires-in", 0, "how long it lasts, such as 720h (default: until it is revoked)")

	return group("token", "Make, list and revoke tokens", create,
		c.memberCommand("list EMAIL", "List a member's tokens", func(m api.Member, _ []string) error {
			tokens, err := c.tokens(m)
			if err != nil {
				return err
			}
			return printTable(c.output, tokens, "ID CREATED EXPIRES NAME", func(t api.Token) []string {
				return []string{fmt.Sprint(t.ID), showTime(&t.CreateDate), showTime(t.ExpiresAt), t.Name}
			})
		}),
		c.memberCommand("revoke EMAIL ID", "Revoke a token", func(m api.Member, args []string) error {
			tokens, err := c.tokens(m)
			if err != nil {
				return err
			}
			// The argument is not repeated, since it may be the secret itself.
			i := slices.IndexFunc(tokens, func(t api.Token) bool { return fmt.Sprint(t.ID) == args[0] })
			if i < 0 {
				return fmt.Errorf("%s has no token with that ID: `planward member token list %[1]s` shows them", m.Email)
			}
			if err := c.workspace.DeleteToken(c.ctx, m.ID, tokens[i].ID); err != nil {
				return err
			}
			return printResult(c.output, tokens[i], "Revoked token %d of %s.", tokens[i].ID, m.Email)
		}),
	)
}
