// Package host has the helpers that both labs, packages lab and nodes, need on the machine that runs them: a cache
// of installed programs, a lock that lets only one lab run at a time, child processes that die with their parent,
// polling and progress messages.
package host
