package harness

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// Counter is a loopback server that provisioners report to by name. It counts
// them, and can hold one in mid-flight or make it fail.
type Counter struct {
	t    testing.TB
	port int

	mu      sync.Mutex
	changed chan struct{}
	counts  map[string]int
	held    map[string]bool
	codes   map[string]int
}

// NewCounter starts a counter. When the test ends it lets everything go.
func NewCounter(t testing.TB) *Counter {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	c := &Counter{
		t: t, port: listener.Addr().(*net.TCPAddr).Port,
		changed: make(chan struct{}), counts: map[string]int{}, held: map[string]bool{}, codes: map[string]int{},
	}
	t.Cleanup(func() {
		_ = listener.Close()
		c.change(func() { clear(c.held) })
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go c.answer(conn)
		}
	}()
	return c
}

func (c *Counter) answer(conn net.Conn) {
	defer conn.Close()
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return
	}
	fmt.Fprintln(conn, c.Report(strings.TrimSpace(line)))
}

// Report counts name, waits while it is held, and returns its exit code.
func (c *Counter) Report(name string) (code int) {
	c.change(func() { c.counts[name]++ })
	c.until(nil, func() bool {
		code = c.codes[name]
		return !c.held[name]
	})
	return code
}

func (c *Counter) change(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Counter) until(timeout <-chan time.Time, holds func() bool) bool {
	for {
		c.mu.Lock()
		ok, changed := holds(), c.changed
		c.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

// Script is a line of bash that reports as name, and leaves the answer in $code.
func (c *Counter) Script(name string) string {
	return fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d && echo %s >&3 && read code <&3", c.port, name)
}

// Command is a command of a script action that reports as name, and fails as it is told to.
func (c *Counter) Command(name string) string { return c.Script(name) + ` && (exit "$code")` }

// Provisioner is a block that reports as name, which may hold ${...}.
func (c *Counter) Provisioner(name string) string {
	return fmt.Sprintf("\n  provisioner \"local-exec\" {\n    interpreter = [\"bash\", \"-c\"]\n    command = \"%s && exit $code\"\n  }\n", c.Script(name))
}

// Resource is terraform_data.<name>, which reports as name when it is created. Body is further lines of its block.
func (c *Counter) Resource(name, body string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  %s%s}\n", name, body, c.Provisioner(name))
}

// Hold makes reports of that name wait until Release.
func (c *Counter) Hold(name string) { c.change(func() { c.held[name] = true }) }

func (c *Counter) Release(name string) { c.change(func() { delete(c.held, name) }) }

// ExitWith sets the exit code of that name's provisioner.
func (c *Counter) ExitWith(name string, code int) { c.change(func() { c.codes[name] = code }) }

// Count is how often name has reported.
func (c *Counter) Count(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[name]
}

// Await waits until name has reported that often.
func (c *Counter) Await(name string, count int) {
	c.t.Helper()
	if !c.until(time.After(Patience), func() bool { return c.counts[name] >= count }) {
		c.t.Fatalf("%q has reported %d times, want %d", name, c.Count(name), count)
	}
}
