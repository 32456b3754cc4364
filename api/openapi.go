package api

import _ "embed"

// OpenAPI is the description of the API, as served at /api/openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI string
