// Package layout fits text and tables into the width of a terminal. It never drops or cuts text. It keeps
// words and commands whole, because people copy them, so one that is wider than a line is left too wide.
package layout
