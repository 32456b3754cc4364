package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/planward/planward/internal/executor/shim"
	"github.com/planward/planward/internal/executor/tool"
	"github.com/planward/planward/internal/executor/workdir/providers"
	"github.com/planward/planward/internal/plan/event"
	"github.com/planward/planward/internal/plan/redact"
)

// outputInterval is how often new output is looked for. The end of a command is heard at once.
const outputInterval = 100 * time.Millisecond

// logInterval is the least time between two batches of the log, each of which costs a transaction.
const logInterval = 400 * time.Millisecond

// maxDiagnostics bounds the warnings, and the errors, that are kept for the diff.
const maxDiagnostics = 10_000

// maxDeferredBytes bounds the held-back output in memory. More is read again from its file.
const maxDeferredBytes = 4 << 20

// follower reads one action's files. It takes the commands in the order of
// the job and each to its end, so the log does not depend on timing.
type follower struct {
	folder
	record
	ctx      context.Context
	observer Observer
	store    providers.Store
	job      shim.Job
	bell     shim.Bell
	log      logbook
	flushed  time.Time
	scrubber *redact.Scrubber

	journal []shim.Entry
	// ended says that the journal is complete, and lost that the shim died before it was done.
	ended, lost bool
	// err ends the following, and says nothing of the action.
	err error

	// complaints holds each command's first error, not yet scrubbed.
	complaints  map[string]string
	diagnostics []event.Event
	// fromDependencies are the secrets that a Terragrunt unit has got from others.
	fromDependencies []string
	// tokensInPlan are the ID tokens that the configuration has read into its plan.
	tokensInPlan []string
	// deferred is what the log holds back, unless deferredBytes has passed maxDeferredBytes.
	deferred      []string
	deferredBytes int
}

// Follow reports an action until it has ended. Every call gives the same log
// from its first line, and the same result, until Forget. An error, such as
// that of ctx, ends only the following.
func (r *Runner) Follow(ctx context.Context, runID int64, id uuid.UUID, o Observer) (Result, error) {
	f := &follower{folder: r.folder(runID, id), ctx: ctx, observer: o, store: r.providers, complaints: map[string]string{}}
	if !f.has(startedMark) {
		return Result{}, ErrNotStarted
	}
	err := f.open()
	if _, garbled := errors.AsType[*json.SyntaxError](err); garbled || errors.Is(err, fs.ErrNotExist) {
		// A power cut took files that were not synced.
		return Result{Failed: true, Error: nodeRestarted, Unconfirmed: f.applyOfEarlierBoot()}, nil
	} else if err != nil {
		return Result{}, fmt.Errorf("follow the action: %w", err)
	}
	defer f.bell.Close()
	r.following.Add(1)
	defer r.following.Add(-1)
	f.log, f.flushed = logbook{deliver: o.Log, half: f.MaxLogBytes / 2}, time.Now()
	f.scrubber = redact.NewScrubber(f.Secrets...)
	f.journal = f.shim.Journal()
	f.ended = f.find(shim.Done, "") != nil
	for _, note := range f.Notes {
		f.say(note)
	}
	for _, w := range f.Warnings {
		f.say("Warning: " + w.Summary + ". " + w.Detail)
		f.diagnostics = append(f.diagnostics, event.Warning(w.Summary, w.Detail))
	}

	var result Result
	switch kind := f.kind(); {
	case kind.Script:
		result = f.followScript()
	case kind.AppliesPlan:
		result = f.followApply()
	default:
		result = f.followPlan()
	}
	result.Secrets = slices.Concat(f.fromDependencies, f.tokensInPlan)
	// Only a full disk makes this fail, and with it any script. That must not cost an Apply its result.
	_ = f.keepSecrets()
	if f.err != nil {
		return Result{}, f.err
	}
	f.log.close()
	return result, nil
}

func (f *follower) open() (err error) {
	if f.record, err = f.readRecord(); err != nil {
		return err
	}
	if f.job, err = f.shim.Job(); err != nil {
		return err
	}
	f.bell, err = f.shim.OpenBell()
	return err
}

// abort ends the following if err is one. From then on nothing is reported,
// since it could differ from what a later Follow finds.
func (f *follower) abort(err error) {
	if f.err == nil && err != nil {
		f.err, f.observer, f.log.deliver = err, Observer{}, nil
	}
}

// wait returns when there may be news.
func (f *follower) wait(limit time.Duration) {
	if time.Since(f.flushed) >= logInterval {
		f.log.flush()
		f.flushed = time.Now()
	}
	if f.abort(f.ctx.Err()); f.err != nil {
		return
	}
	alive := f.bell.Wait(limit)
	f.journal = append(f.journal, f.shim.JournalAfter(len(f.journal))...)
	f.ended = f.find(shim.Done, "") != nil
	if !alive && !f.ended {
		f.ended, f.lost = true, true
		f.abort(f.shim.EndOrphans(f.ctx, f.job))
	}
}

func (f *follower) over() bool { return f.ended || f.err != nil }

func (f *follower) waitForEnd() {
	for !f.over() {
		f.wait(outputInterval)
	}
}

func (f *follower) find(kind shim.Kind, command string) *shim.Entry {
	for i, e := range f.journal {
		if e.Kind == kind && e.Command == command {
			return &f.journal[i]
		}
	}
	return nil
}

func (f *follower) commands() []shim.Command { return slices.Concat(f.job.Stages...) }

func (f *follower) command(name string) (shim.Command, bool) {
	for _, c := range f.commands() {
		if c.Name == name {
			return c, true
		}
	}
	return shim.Command{}, false
}

// awaitStart waits until the command starts, or says that it never will.
func (f *follower) awaitStart(name string) bool {
	if _, exists := f.command(name); !exists {
		return false
	}
	for f.find(shim.Starting, name) == nil {
		if f.over() {
			return false
		}
		f.wait(outputInterval)
	}
	return true
}

// begin is awaitStart, and logs the command.
func (f *follower) begin(name string) bool {
	started := f.awaitStart(name)
	if c, _ := f.command(name); started && c.Argv != nil {
		f.log.add("$ " + tool.Display(c.Argv[0], c.Argv[1:], f.scrubber.Text))
	}
	return started
}

func (f *follower) finished(name string) bool {
	return f.over() || f.find(shim.Exited, name) != nil || f.find(shim.NotStarted, name) != nil
}

func (f *follower) succeeded(name string) bool {
	exit := f.find(shim.Exited, name)
	return exit != nil && slices.ContainsFunc(f.commands(), func(c shim.Command) bool { return c.Name == name && c.Succeeded(*exit) })
}

func (f *follower) waitFor(name string) {
	for !f.finished(name) {
		f.wait(outputInterval)
	}
}

// stream visits a command's standard output until it ends. pause, if set, is called after each batch.
func (f *follower) stream(name string, visit func(line []byte), pause func()) {
	out := output{name: f.shim.Stdout(name)}
	defer out.close()
	for f.err == nil {
		final, limit := f.finished(name), outputInterval
		if err := out.read(final, visit); errors.Is(err, errBehind) {
			limit = 0
		} else {
			f.abort(err)
		}
		if pause != nil {
			pause()
		}
		if final {
			return
		}
		f.wait(limit)
	}
}

// say logs text, scrubbed with what is known by now.
func (f *follower) say(text string) { f.log.add(f.scrubber.Text(text)) }

// prose collects output meant for people. It is cleaned in one piece, since
// only the lines before it show that a line is quoted from a variable file.
type prose struct {
	*follower
	text bytes.Buffer
}

func (p *prose) add(line []byte) {
	if n := p.text.Len(); n > maxRawLineBytes || n > 1<<20 && !bytes.Contains(line, []byte(":")) {
		p.flush()
	}
	p.text.Write(line)
	p.text.WriteByte('\n')
}

// flush logs what was collected, and returns its lines.
func (p *prose) flush() []string {
	lines := event.CleanText(p.text.String())
	p.text.Reset()
	if len(lines) > 0 {
		p.say(strings.Join(lines, "\n"))
	}
	return lines
}

// readFile visits the lines of a complete file after the first done. It passes over those that the log would leave out.
func (p *prose) readFile(name string, done int, visit func(line []byte)) {
	size := func(line []byte) int64 { return int64(min(len(line), p.log.lineLimit())) + 1 }
	left, omitting := int64(0), false
	p.abort(readLines(name, func(line []byte) { left += size(line) }))
	p.abort(readLines(name, func(line []byte) {
		if left -= size(line); done > 0 {
			done--
			return
		}
		// A quoted line cannot be judged without the heading that was passed over.
		if omitting = p.leavesOut(left) || omitting && event.IsSourceLine(string(line)); !omitting {
			visit(line)
			return
		}
		if p.text.Len() > 0 {
			p.flush()
		}
		p.log.omit()
	}))
}

// followText logs a command that prints for people: live until its first diagnostic.
func (f *follower) followText(name string) {
	if !f.begin(name) {
		return
	}
	out, held, done := prose{follower: f}, false, 0
	visit := func(line []byte) {
		held = held || bytes.Contains(line, []byte("Warning: ")) || bytes.Contains(line, []byte("Error: "))
		if out.add(line); !held {
			out.flush()
		}
	}
	f.stream(name, func(line []byte) {
		if !f.log.startIsFull() {
			visit(line)
			done++
		}
	}, nil)
	if f.log.startIsFull() && f.err == nil {
		out.readFile(f.shim.Stdout(name), done, visit)
	}
	rest := out.flush()
	f.logStderr(name)
	if f.complaints[name] == "" {
		f.complaints[name] = event.FirstTextError(rest)
	}
}

func (f *follower) logStderr(name string) {
	f.learnDependencies()
	out := prose{follower: f}
	out.readFile(f.shim.Stderr(name), 0, out.add)
	lines := out.flush()
	if f.Terragrunt && f.complaints[name] == "" {
		f.complaints[name] = f.terragruntError(lines)
	}
	if f.complaints[name] == "" {
		f.complaints[name] = event.FirstTextError(lines)
	}
}

// followEvents logs the part of a command's events that can hold no secret. observe and pause can be nil.
func (f *follower) followEvents(name string, observe func(event.Event), pause func()) {
	kept := map[bool]int{}
	var events event.Stream
	f.stream(name, func(line []byte) {
		if f.deferredBytes > maxDeferredBytes && event.IsPlainOutput(line) {
			return // logDeferred reads it from the file
		}
		e := events.Parse(line)
		if text := strings.Join(e.Deferred(), "\n"); text != "" && f.deferredBytes <= maxDeferredBytes {
			f.deferred, f.deferredBytes = append(f.deferred, text), f.deferredBytes+len(text)
		}
		if e.Diagnostic != nil {
			if kept[e.IsError()]++; kept[e.IsError()] > maxDiagnostics {
				return
			}
			f.diagnostics = append(f.diagnostics, e)
		}
		for _, text := range e.Live() {
			f.log.add(text)
		}
		if observe != nil {
			observe(e)
		}
	}, pause)
	f.complaints[name] = event.FirstError(f.diagnostics)
}

// logDeferred logs the rest of a command's output, once the closing show has named the secrets.
func (f *follower) logDeferred(name string) {
	f.learnDependencies()
	if f.deferredBytes <= maxDeferredBytes {
		for _, text := range f.deferred {
			f.say(text)
		}
	} else {
		f.logDeferredFromFile(f.shim.Stdout(name))
	}
	f.logStderr(name)
}

// rawBytesPerLogByte allows for the JSON or the colours around each line of the log's end.
const rawBytesPerLogByte = 4

// leavesOut reports whether a line with that many bytes after it lies between the start and the end that the log keeps.
func (f *follower) leavesOut(left int64) bool {
	return f.log.startIsFull() && left > rawBytesPerLogByte*f.log.half
}

// logDeferredFromFile decodes only what the log keeps, its start and its end, so that a huge output does not hold up the action's result.
func (f *follower) logDeferredFromFile(name string) {
	info, err := os.Stat(name)
	if err != nil {
		f.abort(err)
		return
	}
	var events event.Stream
	left := info.Size()
	f.abort(readLines(name, func(line []byte) {
		left -= int64(len(line)) + 1
		if f.leavesOut(left) && event.IsPlainOutput(line) {
			f.log.omit()
		} else if text := strings.Join(events.Parse(line).Deferred(), "\n"); text != "" {
			f.say(text)
		}
	}))
}
