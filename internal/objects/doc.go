// Package objects finds a gate's kind in the API server's discovery, and lists its objects.
//
// It needs only the right to list them. Nothing is cached, so a CRD can be installed or removed at any time.
package objects
