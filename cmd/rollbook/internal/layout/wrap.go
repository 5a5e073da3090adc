package layout

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	// Columns is the width of all reports. It is the same in a pipe, so that output can be pasted and compared.
	Columns = 120
	// hangingIndent sets the rest of a line apart from the lines that are indented under it.
	hangingIndent = 4
)

// Width returns how many columns of a terminal the text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

// Wrap breaks a line that is wider than columns, and indents the rest of it.
func Wrap(line string, columns int) []string {
	if Width(line) <= columns {
		return []string{line}
	}
	indent := indentOf(line)
	w := writer{columns: columns, margin: indent + hangingIndent}
	w.moveTo(indent)
	w.fill(line[indent:], w.margin)
	return w.done()
}

// Unwrap joins each row or paragraph into one line again, so that it can be wrapped for a narrow window.
func Unwrap(lines []string) (joined []string) {
	for _, line := range lines {
		if last := len(joined) - 1; last >= 0 && indentOf(line) >= indentOf(joined[last])+hangingIndent {
			joined[last] += " " + line[indentOf(line):]
		} else {
			joined = append(joined, line)
		}
	}
	return joined
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// writer builds the lines of one paragraph, or of one row of a table.
type writer struct {
	columns int
	// margin is how far left a word or a command moves if it is too wide for its place.
	margin int
	lines  []string
	line   string
}

func (w *writer) newLine() {
	if line := strings.TrimRight(w.line, " "); line != "" {
		w.lines = append(w.lines, line)
	}
	w.line = ""
}

// moveTo goes to a column, on a new line if this one is already past it.
func (w *writer) moveTo(column int) {
	if Width(w.line) > column {
		w.newLine()
	}
	w.line += strings.Repeat(" ", column-Width(w.line))
}

// fill writes text from the current position, and continues it at the column start.
func (w *writer) fill(text string, start int) {
	full := false
	for _, p := range split(text) {
		if !full && Width(w.line+p.space+p.text) <= w.columns {
			w.line += p.space + p.text
			continue
		}
		column, tooWide := start, start+Width(p.text) > w.columns
		if tooWide {
			column = w.margin
		}
		if strings.TrimSpace(w.line) == "" {
			column = min(column, len(w.line))
		}
		w.newLine()
		w.moveTo(column)
		w.line += p.text
		// A command that begins a line has it to itself, so that the whole line can be copied.
		full = p.command || tooWide
	}
}

func (w *writer) done() []string {
	w.newLine()
	return w.lines
}

// piece is text that stays on one line, with the spaces before it.
type piece struct {
	space, text string
	command     bool
}

const clauseEnds = ".,:;)"

// Messages mention rollbook in sentences too, so only its subcommands begin a command.
const program = `(?:kubectl|helm|rollbook (?:abort|audit|events|history|hold|impact|import|journal|pause|plan|promote|` +
	`release|replay|resume|retry|rollback|run|sentinel|status|version|wait|why))`

var (
	commandStart = regexp.MustCompile(`^\(?` + program + ` `)
	shellWord    = regexp.MustCompile(`^ *(?:'[^']*'|"[^"]*"|[^ ])+`)
)

func split(text string) (pieces []piece) {
	for {
		rest := strings.TrimLeft(text, " ")
		if rest == "" {
			return pieces
		}
		p := piece{space: text[:len(text)-len(rest)], text: firstWord(rest)}
		if commandStart.MatchString(rest) {
			p.text, p.command = firstCommand(rest), true
		}
		pieces, text = append(pieces, p), rest[len(p.text):]
	}
}

// WithoutCommands returns the prose of a text, which tells whether two pieces of advice differ in more than their objects.
func WithoutCommands(text string) string {
	var prose strings.Builder
	for _, p := range split(text) {
		if !p.command {
			prose.WriteString(p.space + p.text)
		}
	}
	return prose.String()
}

// EditCommands rewrites each command that a text offers after a colon.
func EditCommands(text string, edit func(command string) string) string {
	var edited strings.Builder
	for _, p := range split(text) {
		if p.command && strings.HasSuffix(edited.String(), ":") {
			command := strings.TrimRight(p.text, clauseEnds)
			p.text = edit(command) + p.text[len(command):]
		}
		edited.WriteString(p.space + p.text)
	}
	return edited.String()
}

// firstWord takes each wide character for a word, since Chinese and Japanese have no spaces to break at.
func firstWord(text string) string {
	wide := false
	for i, r := range text {
		if r == ' ' || i > 0 && runeWidth(r) > 0 && (wide || runeWidth(r) == 2) {
			return text[:i]
		}
		wide = wide || runeWidth(r) == 2
	}
	return text
}

// firstCommand returns the words up to the first that ends a clause. Punctuation inside quotes does not.
func firstCommand(text string) string {
	for end := 0; ; {
		word := shellWord.FindString(text[end:])
		if end += len(word); word == "" || strings.ContainsAny(word[len(word)-1:], clauseEnds) {
			return text[:end]
		}
	}
}
