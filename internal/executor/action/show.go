package action

import (
	"path/filepath"

	"github.com/planward/planward/internal/executor/schemas"
	"github.com/planward/planward/internal/executor/shim"
)

// show is a show command that gets the providers' schemas from package schemas, where that can serve.
func (s *builder) show(name string, args []string) shim.Command {
	c := s.reading(name, args)
	if s.recordsSchemas() {
		s.giveSchemas(&c)
	}
	return c
}

// recordSchemas asks the providers while the plan runs. Where no processor is free, that is left to the show.
func (s *builder) recordSchemas() []shim.Command {
	if !s.recordsSchemas() || !s.overlap {
		return nil
	}
	c := shim.Command{Name: cmdSchemas, Env: s.environ(s.env), Optional: true}
	s.giveSchemas(&c)
	return []shim.Command{c}
}

// recordsSchemas is false for a custom binary, which may find its providers in a way of its own, and for a unit, whose directory is not known yet.
func (s *builder) recordsSchemas() bool { return s.usesProviders && !s.spec.Custom && !s.isUnit() }

// giveSchemas opens the recorded schemas to c. They are closed to the commands that run the repository's code.
func (s *builder) giveSchemas(c *shim.Command) {
	c.Schemas = &schemas.Request{
		File: filepath.Join(s.schemas(), "recorded"), Store: s.store,
		Checkout: s.run.Work(), Dir: s.dir, PlanFile: s.planFile, Show: c.Argv,
	}
	c.Access = alsoWriting(s.access, s.schemas())
	c.Access.Read = append([]string{s.spec.Binary, s.store.Index()}, c.Access.Read...)
}
