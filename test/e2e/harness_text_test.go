package e2e

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

const terminalWidth = 120

// reportCommands print text that is wrapped to fit a terminal.
var reportCommands = []string{"status", "plan", "why", "impact", "history", "replay", "audit"}

// printsReport reports whether a command line prints wrapped text, and not JSON or CSV.
func printsReport(args []string) bool {
	return len(args) > 0 && slices.Contains(reportCommands, args[0]) && !slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-o") || strings.HasPrefix(arg, "--output") || arg == "--help"
	})
}

var (
	startsWithCommand = regexp.MustCompile(`^ *\(?(kubectl|helm|rollbook [a-z]+) `)
	// firstPiece matches what a line could not have been broken in: a command, or else a word.
	firstPiece = regexp.MustCompile(`^(\(?(kubectl|helm|rollbook) .*|\S+)`)
)

// unwrapped fails the test if a line of a report is too wide. It returns the report with its wrapped lines
// joined, so that a test can look for a phrase wherever the lines happen to break.
func (c *cluster) unwrapped(report string) string {
	c.t.Helper()
	var joined []string
	var previous string
	for line := range strings.SplitSeq(report, "\n") {
		text := strings.TrimLeft(line, " ")
		if strings.Contains(text, " ") && !startsWithCommand.MatchString(line) {
			assert.LessOrEqual(c.t, utf8.RuneCountInString(line), terminalWidth, "this line is too wide:\n%s\nin:\n%s", line, report)
		}
		if last := len(joined) - 1; last >= 0 && continues(joined[last], previous, line) {
			joined[last] += " " + text
		} else {
			joined = append(joined, line)
		}
		previous = line
	}
	return strings.Join(joined, "\n")
}

// continues reports whether line is the rest of a paragraph or a row, whose last line so far is previous.
func continues(paragraph, previous, line string) bool {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	// A row with an empty first cell is indented too, but it begins although the line above has room.
	hasRoom := utf8.RuneCountInString(previous+" "+firstPiece.FindString(line[indent(line):])) <= terminalWidth
	if paragraph == "" || indent(line) < indent(paragraph)+4 {
		return !hasRoom && indent(line) > 4 && indent(line) == indent(paragraph)
	}
	return !hasRoom || indent(line) == indent(paragraph)+4 || startsWithCommand.MatchString(previous) || indent(previous) == indent(paragraph)+4
}
