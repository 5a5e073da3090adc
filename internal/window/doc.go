// Package window parses maintenance windows, and computes when they are open.
//
// A window is open whenever the local clock shows a time within it. So when daylight saving starts,
// a window can be shorter or be skipped, and when it ends, a window can be longer or open twice.
//
// The machine's time zone data is used if it has any, and otherwise the copy in the binary.
package window
