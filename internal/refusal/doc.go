// Package refusal decides how long to retry a 401 or a 403.
//
// An API server listens before it has loaded its roles and bindings, and refuses everyone
// for that moment. So a client that has had a good answer before retries for a while. If
// its very first request is refused, it gives up at once.
package refusal
