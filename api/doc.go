// Package api serves rollbook's read-only HTTP API, its page and its health checks.
//
// The rules:
//
//   - Only GET and HEAD are answered, and every error is application/problem+json.
//   - An answer comes from one frozen state or from what the journal has made
//     durable, so no reader holds the writer up.
//   - A parameter that a route does not know is refused, never ignored.
//   - Each route is declared once, and make generate writes the OpenAPI document from that.
//   - NewHandler has no authentication. It is for a loopback address, and refuses
//     any other Host so that a web page cannot reach it by rebinding a name.
//     Protect puts it behind Kubernetes' tokens, for any other address.
//
// docs/api.md describes the routes, and package client holds their types.
package api
