package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
)

const requestIDHeader = "X-Request-Id"

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (w *statusRecorder) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusRecorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// observe gives each request an id and a line in the log. The query is left out, since it may hold a token.
func (s *server) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(inner http.ResponseWriter, r *http.Request) {
		began, id := time.Now(), strconv.FormatUint(rand.Uint64(), 36)
		w := &statusRecorder{ResponseWriter: inner, status: http.StatusOK}
		w.Header()[requestIDHeader] = []string{id}
		defer func() {
			if cause := recover(); cause != nil {
				if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
					panic(cause)
				}
				s.fail(&request{Request: r, w: w}, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
			level := slog.LevelInfo
			if r.Method == http.MethodGet && w.status < http.StatusBadRequest {
				level = slog.LevelDebug
			}
			if !s.log.Enabled(r.Context(), level) {
				return
			}
			attrs := []slog.Attr{
				slog.String("request_id", id), slog.String("method", r.Method), slog.String("path", r.URL.Path),
				slog.Int("status", w.status), slog.Duration("took", time.Since(began)), slog.String("client", ClientAddress(r)),
			}
			if run, err := strconv.ParseInt(chi.URLParam(r, "execution_id"), 10, 64); err == nil {
				attrs = append(attrs, slog.Int64("run", run))
			}
			s.log.LogAttrs(r.Context(), level, "request", attrs...)
		}()
		next.ServeHTTP(w, r)
	})
}
