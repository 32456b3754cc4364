package harness

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"github.com/planward/planward/api"
)

// description is the OpenAPI file with every object closed to fields that it does not name.
type description struct {
	*openapi3.T
	router *chi.Mux
}

var described = sync.OnceValues(func() (*description, error) {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI))
	if err != nil {
		return nil, fmt.Errorf("read api/openapi.yaml: %w", err)
	}
	d, closed := &description{T: doc, router: chi.NewMux()}, map[*openapi3.Schema]bool{}
	for _, schema := range doc.Components.Schemas {
		closeSchema(schema, closed)
	}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			d.router.Method(method, path, http.NotFoundHandler())
			for _, response := range op.Responses.Map() {
				for _, media := range response.Value.Content {
					closeSchema(media.Schema, closed)
				}
			}
		}
	}
	return d, nil
})

// closeSchema also merges the parts of an allOf, each of which would refuse the others' fields.
func closeSchema(ref *openapi3.SchemaRef, closed map[*openapi3.Schema]bool) {
	if ref == nil || closed[ref.Value] {
		return
	}
	s := ref.Value
	closed[s] = true
	mergeParts(s)
	if s.Properties != nil && s.AdditionalProperties.Has == nil && s.AdditionalProperties.Schema == nil {
		s.AdditionalProperties.Has = new(false)
	}
	inner := slices.Concat(s.AllOf, s.OneOf, s.AnyOf, openapi3.SchemaRefs{s.Items, s.AdditionalProperties.Schema})
	for _, ref := range slices.AppendSeq(inner, maps.Values(s.Properties)) {
		closeSchema(ref, closed)
	}
}

func mergeParts(s *openapi3.Schema) {
	s.AllOf = slices.DeleteFunc(s.AllOf, func(part *openapi3.SchemaRef) bool {
		mergeParts(part.Value)
		if part.Value.Properties == nil {
			return false
		}
		merged := maps.Clone(part.Value.Properties)
		maps.Copy(merged, s.Properties)
		s.Properties, s.Required = merged, slices.Concat(part.Value.Required, s.Required)
		return true
	})
}

// operation returns nil for a request that the file does not describe.
func (d *description) operation(req *http.Request) *openapi3.Operation {
	method := req.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	path := d.router.Find(chi.NewRouteContext(), method, strings.TrimSuffix(req.URL.EscapedPath(), "/"))
	if path == "" {
		return nil
	}
	return d.Paths.Value(path).GetOperation(method)
}
