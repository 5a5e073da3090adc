// Package api serves rollbook's read-only HTTP API, its page and its health checks.
//
// The rules:
//
//   - Only GET and HEAD are answered, and every error is application/problem+json.
//   - A response is made from one read-only state or from what the journal has on
//     disk, so no reader ever blocks the writer.
//   - The memory and CPU time of all requests together are bounded. An answer that can be large or
//     slow is built in a queue, and a request that finds no room there gets a 429.
//   - A parameter that a route does not know is refused, never ignored.
//   - Each route is declared once, and make generate writes the OpenAPI document from that.
//   - NewHandler has no authentication. It is for a loopback address, and refuses
//     any other Host header, to stop DNS rebinding attacks from web pages.
//     For any other address, Protect makes it require a Kubernetes token.
//
// docs/api.md describes the routes, and package client has their types.
package api
