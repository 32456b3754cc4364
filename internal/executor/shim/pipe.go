package shim

import (
	"io"
	"os"
	"syscall"
	"time"
)

// maxScriptOutput bounds the disk that a script can fill by printing.
const maxScriptOutput = 1 << 30

// spareFD is a descriptor that scripts seldom use.
const spareFD = 9

// pipeOutput gives a script a pipe in place of its two files, since `> /dev/stderr` would open a file anew and empty it.
// The caller closes the shim's own copy of the writing end once the script has started.
func (s *supervisor) pipeOutput(c Command, attr *syscall.ProcAttr) (closeEnd func(), _ error) {
	file, err := os.OpenFile(s.dir.Stdout(c.Name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	attr.Files = []uintptr{attr.Files[0], writer.Fd(), writer.Fd()}
	for len(attr.Files) < spareFD {
		attr.Files = append(attr.Files, ^uintptr(0))
	}
	// With the reading end open in the script too, a shim that is killed does not kill a tool with SIGPIPE.
	attr.Files = append(attr.Files, reader.Fd())

	s.copied = make(chan struct{})
	go func() {
		defer close(s.copied)
		defer file.Close()
		if _, err := io.CopyN(file, reader, maxScriptOutput); err == nil {
			_, _ = file.WriteString("\n[the script has printed 1 GiB, and the rest is left out]\n")
		}
		// On a full disk too, the script must not wait for a reader.
		_, _ = io.Copy(io.Discard, reader)
	}()
	return func() { _ = writer.Close() }, nil
}

// awaitOutput waits for the end of a script's output, though not for a process that could not be killed.
func (s *supervisor) awaitOutput() {
	select {
	case <-s.copied:
	case <-time.After(10 * time.Second):
	}
}
