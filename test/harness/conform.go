package harness

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// NoRoute is the header by which a request says that it is meant to find no
// route. Without it such a request fails the test, so that a mistyped path cannot pass for a refusal.
const NoRoute = "X-Test-No-Route"

// conforming fails the test for an answer that the OpenAPI description does not allow.
type conforming struct {
	t    testing.TB
	next http.RoundTripper
}

func (c conforming) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	report := func(err error) {
		if err != nil {
			c.t.Errorf("%s %s answered %d, against api/openapi.yaml: %.2000v", req.Method, req.URL.Path, resp.StatusCode, err)
		}
	}
	d, err := described()
	if err == nil {
		err = d.check(req, resp, report)
	}
	report(err)
	return resp, nil
}

// check leaves resp readable. What is wrong in a stream goes to later, as it is read.
func (d *description) check(req *http.Request, resp *http.Response, later func(error)) error {
	want, err := d.response(req, resp.StatusCode)
	if want == nil {
		return err
	}
	for name, header := range want.Headers {
		if header.Value.Required && resp.Header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	if len(want.Content) == 0 {
		if resp.ContentLength > 0 && resp.StatusCode != http.StatusNotModified {
			return errors.New("no body is described")
		}
		return nil
	}
	contentType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	media := want.Content[contentType]
	switch {
	case media == nil:
		return fmt.Errorf("the content type %q is not described", contentType)
	case req.Method == http.MethodHead:
	case contentType == "text/event-stream":
		events, _ := media.Extensions["x-events"].(map[string]any)
		resp.Body = &checkedStream{ReadCloser: resp.Body, description: d, events: events, report: later}
	case contentType == "application/json":
		return checkBody(resp, media.Schema.Value)
	}
	return nil
}

// response returns nil and no error for a page of the run view.
func (d *description) response(req *http.Request, status int) (*openapi3.Response, error) {
	op := d.operation(req)
	switch {
	case op != nil:
		if response := op.Responses.Status(status); response != nil {
			return response.Value, nil
		}
		return nil, errors.New("the status is not described")
	case !strings.HasPrefix(req.URL.Path, "/api/"):
		return nil, nil
	case req.Header.Get(NoRoute) != "" && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		return d.Components.Responses["NotFound"].Value, nil
	default:
		return nil, errors.New("the route is not described: if it is meant not to exist, send the header harness.NoRoute")
	}
}

func checkBody(resp *http.Response, schema *openapi3.Schema) error {
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		// Tests kill servers, and the caller must meet what it would have met.
		resp.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), failingReader{err}))
		return nil
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if resp.Header.Get("Content-Encoding") == "gzip" {
		zip, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(zip)
		}
		if err != nil {
			return fmt.Errorf("the body is not gzip: %w", err)
		}
	}
	return checkJSON(body, schema)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// passed holds what has been found good, since tests read the same large diff again and again.
var passed sync.Map

func checkJSON(text []byte, schema *openapi3.Schema) error {
	key := struct {
		schema *openapi3.Schema
		sum    [sha256.Size]byte
	}{schema, sha256.Sum256(text)}
	if _, ok := passed.Load(key); ok {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	err := schema.VisitJSON(value, openapi3.VisitAsResponse())
	if wrong, ok := errors.AsType[*openapi3.SchemaError](err); ok {
		return fmt.Errorf("at /%s: %s, in %s", strings.Join(wrong.JSONPointer(), "/"), wrong.Reason, text)
	}
	if err == nil {
		passed.Store(key, true)
	}
	return err
}

// checkedStream checks each server-sent event as its reader gets it, and never reads ahead.
type checkedStream struct {
	io.ReadCloser
	*description
	events  map[string]any // the name of each event's schema
	report  func(error)
	pending []byte
}

func (s *checkedStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.pending = append(s.pending, p[:n]...)
	for {
		frame, rest, whole := bytes.Cut(s.pending, []byte("\n\n"))
		if !whole {
			return n, err
		}
		s.report(s.checkEvent(string(frame)))
		s.pending = rest
	}
}

func (s *checkedStream) checkEvent(frame string) error {
	fields := map[string]string{}
	for line := range strings.Lines(frame) {
		key, value, _ := strings.Cut(line, ":")
		fields[key] += strings.TrimSpace(value)
	}
	name, data := fields["event"], fields["data"]
	if name == "" && data == "" {
		return nil
	}
	schemaName, _ := s.events[name].(string)
	schema := s.Components.Schemas[schemaName]
	if schema == nil {
		return fmt.Errorf("the event %q is not described", name)
	}
	if err := checkJSON([]byte(data), schema.Value); err != nil {
		return fmt.Errorf("the event %q: %w", name, err)
	}
	return nil
}
