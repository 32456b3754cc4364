package service

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/pipeline"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// Error is a refusal whose message is safe to show to the caller.
type Error api.ErrorDetail

func (e *Error) Error() string { return e.Message }

// Status is the HTTP status that goes with the code.
func (e *Error) Status() int {
	switch e.Code {
	case api.CodeInvalid:
		return http.StatusBadRequest
	case api.CodeUnauthorized:
		return http.StatusUnauthorized
	case api.CodeForbidden:
		return http.StatusForbidden
	case api.CodeNotFound:
		return http.StatusNotFound
	case api.CodeConflict:
		return http.StatusConflict
	case api.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case api.CodeRateLimited:
		return http.StatusTooManyRequests
	case api.CodeUnavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Refuse returns an *Error.
func Refuse(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error  { return Refuse(api.CodeInvalid, format, args...) }
func conflict(format string, args ...any) error { return Refuse(api.CodeConflict, format, args...) }
func notFound(format string, args ...any) error { return Refuse(api.CodeNotFound, format, args...) }

// missing names what was not found, and leaves any other error as it is.
func missing(err error, format string, args ...any) error {
	if errors.Is(err, store.ErrNotFound) {
		return notFound(format, args...)
	}
	return err
}

// taken names what exists already, and leaves any other error as it is.
func taken(err error, format string, args ...any) error {
	if store.Duplicate(err) {
		return conflict(format, args...)
	}
	return err
}

// badInput passes on the message of a check that only looks at the caller's input.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	refusal := &Error{Code: api.CodeInvalid, Message: err.Error()}
	if at, ok := errors.AsType[*pipeline.Error](err); ok {
		refusal.Line, refusal.Column = at.Line, at.Column
	}
	return refusal
}

// Explain turns any error of a use case into what its caller may see. The
// cause of an internal one belongs in the server's log.
func Explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*run.Refusal](err); ok {
		return &Error{Code: e.Code, Message: e.Message}
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return &Error{Code: api.CodeNotFound, Message: "it does not exist, or has just been deleted"}
	case store.BadText(err):
		return &Error{Code: api.CodeInvalid, Message: "a text in the request holds NUL, is not UTF-8, or is too long for a name"}
	case store.Unavailable(err):
		return &Error{Code: api.CodeUnavailable, Message: "the database is away: try again shortly"}
	default:
		return &Error{Code: api.CodeInternal, Message: "something went wrong in the server: its log has the cause"}
	}
}

const (
	maxNameBytes    = 255
	maxCommentBytes = 10_000
)

var (
	slugForm  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	slugBreak = regexp.MustCompile(`[^a-z0-9]+`)
)

func slug(text string) string {
	s := slugBreak.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(s[:min(len(s), 100)], "-")
}

// checkSlug keeps names that stand in URLs free of anything that needs escaping.
func checkSlug(field, name string) error {
	if len(name) > 100 || !slugForm.MatchString(name) {
		return invalid("%s is %q: use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit", field, name)
	}
	return nil
}

func checkName(field, name string) error {
	if len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return invalid("%s must be one line of at most %d bytes", field, maxNameBytes)
	}
	return nil
}

func checkComment(field, text string) error {
	if len(text) > maxCommentBytes || strings.ContainsRune(text, 0) {
		return invalid("%s must be at most %d bytes, without NUL", field, maxCommentBytes)
	}
	return nil
}

// firstError is for checks that are all cheap.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
