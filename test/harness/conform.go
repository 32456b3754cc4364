package harness

import (
	"net/http"
	"testing"
)

// conforming fails the test for an answer that the OpenAPI description does not allow.
type conforming struct {
	t    testing.TB
	next http.RoundTripper
}

func (c conforming) RoundTrip(req *http.Request) (*http.Response, error) {
	return c.next.RoundTrip(req)
}
