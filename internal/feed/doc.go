// Package feed runs an engine in a goroutine, and lets any number of other goroutines send it inputs.
package feed
