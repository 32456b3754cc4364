// Package shell writes the shell programs of an action: the one that runs a script's
// commands, and those that stand in for the tool. It does no I/O.
//
// A variable's value never becomes a part of their text. Paths and arguments do, quoted.
package shell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/api"
)

// The files that Driver's program writes into its directory of results.
const (
	// EnvFile is the shell's environment after the last command, each entry ended by a NUL.
	EnvFile = "env"
	// CommandFile has the index of the first command that failed, or else of the last that began.
	CommandFile = "command"
)

// Commands are what a script action runs.
type Commands struct {
	Shell          api.Shell
	Setup, Execute []string
	// Every goes on after one of Execute has failed.
	Every bool
}

// All returns the commands in their order.
func (c Commands) All() []string { return slices.Concat(c.Setup, c.Execute) }

// Program is the name under which the shell is found on PATH.
func (c Commands) Program() string { return strings.ToLower(string(c.Shell)) }

// The environment is saved after each command too, since one may replace the trap, or the shell itself.
// Without the trap on INT, the shell would go on after a command that has ended cleanly on an interrupt.
const prelude = `__planward_failed=
__planward_save() { /usr/bin/env -0 >|"$__planward_results/` + EnvFile + `" || :; }
__planward_begin() { [ -n "$__planward_failed" ] || echo "$1" >|"$__planward_results/` + CommandFile + `"; printf '%s\n' "$2"; }
__planward_end() { [ "$1" = 0 ] || __planward_failed=${__planward_failed:-$1}; __planward_save; }
trap '__planward_end $?; exit "${__planward_failed:-0}"' EXIT
trap 'exit 130' INT
set -e
`

// Driver returns the program that prints each command and runs it, all in one shell.
func Driver(c Commands, results string) string {
	var text strings.Builder
	text.WriteString("__planward_results=" + quote(results) + "\n" + prelude)
	if c.Shell == api.ShellBash {
		text.WriteString("set -o pipefail\n")
	}
	for i, command := range c.All() {
		command = strings.TrimRight(strings.ReplaceAll(command, "\r\n", "\n"), " \t\n")
		goesOn := c.Every && i >= len(c.Setup)
		if goesOn {
			text.WriteString("set +e\n")
		}
		// "command" keeps a syntax error from ending sh.
		fmt.Fprintf(&text, "__planward_begin %d %s\ncommand eval %s\n__planward_end $?\n", i, quote(Echo+strings.ReplaceAll(command, "\n", "\n> ")), quote(command))
		if !goesOn {
			text.WriteString(`[ -z "$__planward_failed" ] || exit "$__planward_failed"` + "\n")
		}
	}
	return text.String() + `exit "${__planward_failed:-0}"` + "\n"
}

// Echo starts the line of the log that shows a command.
const Echo = "$ "

// quote makes text one word of any POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func quoteAll(words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(" " + quote(word))
	}
	return text.String()
}
