package api

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"net/http"
)

// openAPIDocument is written by make generate, from the routes and the wire types. The generator
// is in openapi_test.go, where it can read the routes and is left out of the binary.
//
//go:embed openapi.json
var openAPIDocument []byte

// serveOpenAPI answers on one line, like every other route. The file is indented for readable diffs.
func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, openAPIDocument); err != nil {
		return err
	}
	write(w, http.StatusOK, jsonType, compact.Bytes())
	return nil
}
