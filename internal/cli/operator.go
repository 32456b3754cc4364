package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planward/planward/internal/server"
	"github.com/planward/planward/internal/service"
	"github.com/planward/planward/internal/store"
	"github.com/planward/planward/internal/store/seal"
)

// operatorCommand makes cmd work on the database itself, beside any running nodes.
func operatorCommand(cmd *cobra.Command, run func(context.Context, *store.DB, *service.Service) error) *cobra.Command {
	var database server.Database
	registerDatabaseFlags(cmd.Flags(), &database, "planward")
	cmd.Args, cmd.PreRunE = cobra.NoArgs, flagsFromEnv
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		db, err := database.Connect(cmd.Context())
		if err != nil {
			return err
		}
		defer db.Close()
		return run(cmd.Context(), db, service.New(service.Config{DB: db, Log: slog.Default()}))
	}
	return withJSON(cmd)
}

func newAdminTokenCommand() *cobra.Command {
	req := service.AdminTokenRequest{Name: "planward admin-token"}
	cmd := &cobra.Command{Use: "admin-token", Short: "Make a new admin token, with the database and its key"}
	cmd.Flags().StringVar(&req.Domain, "workspace", service.DefaultWorkspace, "the workspace")
	cmd.Flags().StringVar(&req.Email, "email", "", "the member, who is added or made an admin if need be (default: the first admin)")
	cmd.Flags().DurationVar(&req.Life, "expires-in", 0, "how long the token lasts (default: until it is revoked)")
	return operatorCommand(cmd, func(ctx context.Context, _ *store.DB, s *service.Service) error {
		token, err := s.CreateAdminToken(ctx, req)
		if err != nil {
			return err
		}
		return printResult(outputOf(cmd), map[string]string{"token": token}, "%s", token)
	})
}

func newKeyCommand() *cobra.Command {
	var given string
	add := &cobra.Command{Use: "add", Short: "Let a new secret key open the database, beside the present one"}
	add.Flags().StringVar(&given, "new-secret-key", "", "the new key, or - to read it from standard input (default: made and printed)")
	rotate := &cobra.Command{Use: "rotate", Short: "Encrypt everything anew, and leave this secret key as the only one that opens it"}

	key := group("key", "Rotate the encryption and signing keys, with nodes running")
	key.Long = key.Short + ".\n\n" +
		"To change the secret key: `key add` with the old one, restart each node with the new one, then `key rotate` with the new one."
	key.AddCommand(
		newRotateSigningCommand(),
		operatorCommand(add, func(ctx context.Context, db *store.DB, _ *service.Service) error {
			text := cmp.Or(given, seal.NewKey().Encode())
			if given == "-" {
				raw, err := io.ReadAll(io.LimitReader(add.InOrStdin(), 1024))
				if err != nil {
					return err
				}
				text = strings.TrimSpace(string(raw))
			}
			secret, err := seal.ParseKey(text)
			if err != nil {
				return errors.New("--new-secret-key: " + err.Error())
			}
			if err := db.AddSecretKey(ctx, secret); err != nil {
				return err
			}
			add.PrintErrln("Both keys now open the database. Restart each node with the new one, then run `planward key rotate` with it.")
			if out := outputOf(add); given == "" {
				return printResult(out, map[string]string{"secret_key": text}, "%s", text)
			} else if out.json {
				return printJSON(out.stdout, struct{}{})
			}
			return nil
		}),
		operatorCommand(rotate, func(ctx context.Context, _ *store.DB, s *service.Service) error {
			count, err := s.RotateKeys(ctx)
			if err != nil {
				return err
			}
			return printResult(outputOf(rotate), map[string]int{"encrypted": count}, "Encrypted %d values anew. Only this secret key opens the database now.", count)
		}),
	)
	return key
}

func newRotateSigningCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate-signing", Short: "Publish a new key for the actions' ID tokens, and sign with it later"}
	after := cmd.Flags().Duration("after", 24*time.Hour, "how long clouds get to learn of the key before it signs")
	revoke := cmd.Flags().Bool("revoke", false, "sign with it at once and withdraw all others, which can fail running actions: for a key that has leaked")
	cmd.MarkFlagsMutuallyExclusive("after", "revoke")
	return operatorCommand(cmd, func(ctx context.Context, db *store.DB, _ *service.Service) error {
		if *after < 0 {
			return errors.New("--after must not be negative")
		}
		from, err := db.RotateSigningKey(ctx, *after, *revoke)
		if err != nil {
			return err
		}
		return printResult(outputOf(cmd), map[string]time.Time{"signs_from": from},
			"The new key is published, and signs from %s. If you keep a copy of the keys at --identity-issuer, renew it now.", showTime(&from))
	})
}
