package httpapi

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/service"
)

// loosely reads a body to which other products' clients add fields of their own.
func loosely[T any](r *request) (v T, err error) {
	body, err := r.body(maxBodyBytes)
	if err != nil {
		return v, err
	}
	return decodeLoosely[T](body)
}

func (s *server) startRun(r *request) error {
	req, err := loosely[api.ExecutionRequest](r)
	if err != nil {
		return err
	}
	e, err := s.StartRun(r.Context(), r.caller, r.at, req, r.Header.Get("Idempotency-Key"))
	return answer(r, e, err)
}

func (s *server) operate(r *request) error {
	req, err := loosely[api.OperationRequest](r)
	if err != nil {
		return err
	}
	e, err := s.Operate(r.Context(), r.caller, r.at, req)
	return answer(r, e, err)
}

func (s *server) getRun(r *request) error {
	text := cmp.Or(r.query("wait"), "0")
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 {
		return invalid("wait is %q: give a duration, such as 30s", text)
	}
	e, err := s.FindRun(r.Context(), r.caller, r.at, wait)
	return answer(r, e, err)
}

func (s *server) getActionExecution(r *request) error {
	d, err := s.FindActionExecution(r.Context(), r.caller, r.at)
	if err == nil {
		write(r.w, r.Request, http.StatusOK, jsonType, d.ETag, d.Body, d.Gzipped)
	}
	return err
}

func (s *server) getLogs(r *request) error {
	offset, err := r.number("offset")
	if err != nil {
		return err
	}
	limit, err := r.number("limit")
	if err != nil {
		return err
	}
	logs, err := s.FindLogs(r.Context(), r.caller, r.at, offset, limit)
	return answer(r, logs, err)
}

func (s *server) listResources(r *request, o api.PageOptions) (*api.ResourceList, error) {
	f := api.ResourceFilter{ChangeType: api.ChangeType(r.query("change_type")), Status: api.ResourceStatus(r.query("status")), Query: r.query("q")}
	return s.FindResources(r.Context(), r.caller, r.at, f, o)
}

func (s *server) streamEvents(r *request) error {
	return ServeStream(r.w, r.Request, s.Service, r.at, func() (*service.Caller, error) {
		err := s.authenticate(r)
		return r.caller, err
	})
}

// stalledAfter is how long a reader may take no bytes before it is dropped.
const stalledAfter = 30 * time.Second

// ServeStream sends a run's server-sent events, from after Last-Event-ID or
// ?after=. It asks who the caller is before each batch, so a revoked token gets
// no more. An error means that nothing has been written.
func ServeStream(w http.ResponseWriter, r *http.Request, s *service.Service, at service.At, who func() (*service.Caller, error)) error {
	text := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0")
	after, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return invalid("Last-Event-ID is %q: give the id of an event of this stream", text)
	}
	c, err := who()
	if err != nil {
		return err
	}
	stream, err := s.OpenStream(r.Context(), c, at, after)
	if err != nil {
		return err
	}
	defer stream.Close()

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx in front
	control := http.NewResponseController(w)
	send := func(frames []byte) bool {
		_ = control.SetWriteDeadline(time.Now().Add(stalledAfter)) // without it the server's own holds
		_, err := w.Write(frames)
		return err == nil && control.Flush() == nil
	}
	for open := send([]byte("retry: 1000\n\n")) && r.Method != http.MethodHead; open; {
		batch, err := stream.Next(r.Context())
		if err == nil {
			c, err = who()
		}
		open = err == nil && c.Can(at.Domain, api.RoleViewer) && send(batch.Frames) && !batch.End
	}
	return nil
}
