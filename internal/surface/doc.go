// Package surface detects changes to the interfaces that other programs rely on.
//
// Each list in testdata has a line for each name, field or route that has been released. A test
// fails if a listed line is no longer true, which is a breaking change. It also fails if something
// is not listed yet; run it with -rewrite to add that. This package has the lists for the exported
// Go names, the CRD's fields and the HTTP API. cmd/rollbook and internal/event have their own. Only
// tests import this package.
package surface
