// Command rollbook upgrades what runs on Kubernetes nodes a few nodes at a time, and reads the journal of how it went.
//
// This package has the flags and the printing, with one file for each command. Data goes to stdout and
// everything else to stderr. An error is one line. The exit code is 0 for success, 1 for failure, 2
// for wrong usage and 70 for a timeout. docs/cli.md is the reference.
package main
