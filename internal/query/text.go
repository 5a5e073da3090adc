package query

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// namesShown is how many names a message lists before it counts the rest.
	namesShown = 5
	// detailLength is how many bytes of the cluster's own text a message quotes.
	detailLength = 400
)

// Plain makes text safe for one line of a terminal or a log. White space
// becomes a space, and whatever else does not print is spelled out.
func Plain(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unprintable(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

// Clip cuts text to at most length bytes, between characters.
func Clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length-len("...")], "") + "..."
}

// Names lists the first few names and counts the rest.
func Names(names []string) string { return firstOf(names, namesShown) }

func firstOf(names []string, shown int) string {
	switch {
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	}
	return strings.Join(names, "")
}

// Count returns a number with its noun, such as "1 node" or "3 nodes".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + byNumber(n, noun, noun+"s") }

func byNumber(n int, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

func refNames(refs []event.Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return names
}

// after returns text behind its lead-in, or nothing if there is no text.
func after(leadIn, text string) string {
	if text == "" {
		return ""
	}
	return leadIn + text
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// quoted is the cluster's own text, ready to be part of a sentence.
func quoted(detail string) string {
	return strings.TrimSuffix(Clip(strings.Join(strings.Fields(detail), " "), detailLength), ".")
}

// span spells a duration as people write it in a spec: 10m, not 10m0s.
func span(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

var bareWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// shellWord quotes a word for a command that people will paste.
func shellWord(word string) string {
	if bareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func capitalized(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func timeOf(t event.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.UTC()
}

func seconds(from, to event.Time) float64 { return float64(max(to-from, 0)) / 1000 }
