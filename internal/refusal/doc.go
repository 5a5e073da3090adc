// Package refusal tells an API server that is starting from a right that was taken away.
//
// An API server listens before it has loaded its roles and bindings, and for that
// moment refuses everyone. So whoever has been answered before asks again for a
// while. A refusal of the very first request is believed at once.
package refusal
