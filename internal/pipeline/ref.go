package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planward/planward/api"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// MatchRef reports whether a full ref matches one of the globs, in which * also
// matches slashes. A short pattern with a wildcard matches branches and tags. A
// short name without one is a branch, so that a tag named main is not taken for it.
func MatchRef(patterns []string, ref string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.HasPrefix(pattern, "refs/") {
			return matchName(pattern, ref)
		}
		return matchName(branchPrefix+pattern, ref) || strings.ContainsAny(pattern, "*?[") && matchName(tagPrefix+pattern, ref)
	})
}

// matchName hides slashes from the matcher behind a character that no ref holds.
func matchName(pattern, ref string) bool {
	return pattern == ref || doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", ":"), strings.ReplaceAll(ref, "/", ":"))
}

// Triggers is the part of a definition that decides which pushes and pull requests start it. Its JSON is stored.
type Triggers struct {
	Refs   []string    `json:"refs,omitempty"`
	Events []api.Event `json:"events,omitempty"`
	// Template says that the events start its stacks, and Stack that only its template's events start it.
	Template bool `json:"template,omitempty"`
	Stack    bool `json:"stack,omitempty"`
}

// TriggersOf returns that part of def.
func TriggersOf(def api.PipelineDefinition) Triggers {
	return Triggers{Refs: def.Refs, Events: def.Events, Template: def.Stacks != nil, Stack: def.StackDirectory != ""}
}

// AllowsRef reports whether the pipeline may run on a full ref.
func AllowsRef(def api.PipelineDefinition, ref, defaultBranch string) bool {
	if len(def.Refs) == 0 && !slices.ContainsFunc(def.Events, func(e api.Event) bool { return e.Type == api.EventPush }) {
		return ref == branchPrefix+defaultBranch
	}
	return MatchRef(def.Refs, ref) || TriggersOf(def).OnPush(ref, defaultBranch)
}

// OnPush reports whether the pipeline has an event for a push to a full ref.
// Whether it is disabled is the caller's to check, here and for other events.
func (t Triggers) OnPush(ref, defaultBranch string) bool {
	return slices.ContainsFunc(t.Events, func(e api.Event) bool {
		return e.Type == api.EventPush && t.eventMatches(e.Refs, ref, defaultBranch)
	})
}

// OnPullRequest reports whether the pipeline has an event for a pull request into baseBranch.
func (t Triggers) OnPullRequest(baseBranch, defaultBranch string) bool {
	return slices.ContainsFunc(t.Events, func(e api.Event) bool {
		return e.Type == api.EventPullRequest && t.eventMatches(e.Branches, branchPrefix+baseBranch, defaultBranch)
	})
}

func (t Triggers) eventMatches(patterns []string, ref, defaultBranch string) bool {
	switch {
	case len(patterns) > 0:
		return MatchRef(patterns, ref)
	case len(t.Refs) > 0:
		return MatchRef(t.Refs, ref)
	default:
		return ref == branchPrefix+defaultBranch
	}
}

func checkRefPattern(pattern string) error {
	switch {
	case strings.HasPrefix(pattern, "!"):
		return errors.New("a pattern cannot be negated: list the refs that count")
	case strings.ContainsAny(pattern, blanks+`:~\`) || strings.HasPrefix(pattern, "^"):
		return errors.New("no ref has such a name: write one glob an item, as in [main, release/*]")
	case len(References(pattern)) > 0:
		return errors.New("variables are not expanded in refs: write the name or a glob")
	case strings.HasPrefix(pattern, "refs/pull/") || strings.HasPrefix(pattern, "refs/merge-requests/"):
		return errors.New("use an event of type PULL_REQUEST for pull requests")
	}
	return checkGlob(pattern)
}

func checkGlob(pattern string) error {
	// Each group of alternatives multiplies the work of a match.
	const maxGroups = 4
	switch {
	case !doublestar.ValidatePattern(pattern):
		return errors.New("the pattern is not a valid glob: close each [ and {")
	case strings.Count(pattern, "{") > maxGroups:
		return errors.New("the pattern has too many {} groups: write it as several patterns")
	}
	return nil
}
