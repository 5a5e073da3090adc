// Package client reads rollbook's HTTP API, and defines the types that the API returns.
//
// Fields are added to these types and never renamed or removed. Phases and reasons are plain strings,
// since a newer server may know more of them. docs/api.md describes the routes.
package client
