package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var errNoObject = errors.New("no such object")

// objects reads any number of objects through one `git cat-file --batch`.
type objects struct {
	requests io.Writer
	answers  *bufio.Reader
	// stop ends the process. It returns git's failure, if git had ended by itself.
	stop func() error
}

func (ca *cache) openObjects(ctx context.Context) (*objects, error) {
	cmd, stderr := ca.client.command(ctx, ca.dir, nil, "cat-file", "--batch")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, commandError(ctx, "cat-file", err, stderr)
	}
	stop := func() error {
		// With both pipes closed git ends, also in the middle of a file.
		_, _ = in.Close(), out.Close()
		if err := cmd.Wait(); err != nil && (ctx.Err() != nil || len(stderr.text) > 0) {
			return commandError(ctx, "cat-file", err, stderr)
		}
		return nil
	}
	return &objects{requests: in, answers: bufio.NewReaderSize(out, 64<<10), stop: stop}, nil
}

// request asks for an object and returns its size. The caller goes on with copyTo.
func (o *objects) request(name, kind string) (int64, error) {
	if _, err := io.WriteString(o.requests, name+"\n"); err != nil {
		return 0, err
	}
	header, err := o.answers.ReadString('\n')
	if err != nil {
		return 0, err
	}
	f := strings.Fields(header)
	if len(f) != 3 {
		return 0, errNoObject
	}
	if f[1] != kind {
		return 0, fmt.Errorf("object %s is a %s where a %s belongs", name, f[1], kind)
	}
	return strconv.ParseInt(f[2], 10, 64)
}

func (o *objects) copyTo(w io.Writer, size int64) error {
	for size > 0 {
		chunk, err := o.answers.Peek(int(min(size, int64(o.answers.Size()))))
		if err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		n, _ := o.answers.Discard(len(chunk)) // Cannot fail after Peek.
		size -= int64(n)
	}
	_, err := o.answers.Discard(1) // The newline that follows each object.
	return err
}

func (o *objects) read(name, kind string, limit int64) ([]byte, error) {
	size, err := o.request(name, kind)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, failf(ErrTooLarge, "the repository holds a folder listing or link of %d bytes, and the limit is %d", size, limit)
	}
	var b bytes.Buffer
	err = o.copyTo(&b, size)
	return b.Bytes(), err
}

// entry is one line of a tree.
type entry struct {
	mode uint64
	name string
	id   string
}

const (
	modeKind      = 0o170000
	modeFolder    = 0o040000
	modeLink      = 0o120000
	modeSubmodule = 0o160000
)

// tree lists a tree, whose form is "<octal mode> <name>\0<20 bytes of id>" over and over.
func (o *objects) tree(name string) ([]entry, error) {
	data, err := o.read(name, "tree", 32<<20)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, file, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < 20 {
			return nil, fmt.Errorf("tree %s of the repository is malformed", name)
		}
		entries = append(entries, entry{mode: mode, name: file, id: hex.EncodeToString(rest[:20])})
		data = rest[20:]
	}
	return entries, nil
}
