// Package web is the run view: the pages at each object's html_url.
package web

import (
	"log/slog"
	"net/http"

	"github.com/planward/planward/internal/service"
)

// New returns the handler of every page.
func New(*service.Service, *slog.Logger) http.Handler { return http.NotFoundHandler() }
