package wording

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// namesShown is how many names a message lists before it counts the rest.
const namesShown = 5

// Names lists the first few names and counts the rest.
func Names(names []string) string { return listNames(names, namesShown) }

func listNames(names []string, shown int) string {
	switch {
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	}
	return strings.Join(names, "")
}

// Count returns a number with its noun, such as "1 node" or "3 nodes".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(n, noun, noun+"s") }

// Plural returns one if n is 1, and otherwise several.
func Plural(n int, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

// RefNames returns each reference as namespace/name.
func RefNames(refs []event.Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return names
}

// Prefixed returns prefix and text, or nothing if text is empty.
func Prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// If returns text if the condition is true, and otherwise nothing.
func If(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// Quote prepares text from the cluster for use in a sentence: on one line, cut short, and without a final full stop.
func Quote(detail string) string {
	return strings.TrimSuffix(printable.Excerpt(strings.Join(strings.Fields(detail), " ")), ".")
}

// shortDuration formats a duration as people write it in a spec: 10m, not 10m0s.
func shortDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func utc(t event.Time) string { return t.UTC().Format(time.DateTime + " MST") }

func capitalized(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

var startsWithName = regexp.MustCompile(`^([a-z]+[A-Z.]|rollbook|v\d)`)

// sentence capitalizes a clause and adds a full stop. A field's name, a version or "rollbook" at the start stays as it is.
func sentence(clause string) string {
	if startsWithName.MatchString(clause) {
		return clause + "."
	}
	return capitalized(clause) + "."
}

// setting names a field, with its value if that is known.
func setting(field string, value time.Duration) string {
	return field + If(value != 0, " ("+shortDuration(value)+")")
}

func selectorText(selector *event.Selector) string {
	if selector == nil {
		return ""
	}
	terms := make([]string, len(selector.Requirements))
	for i, r := range selector.Requirements {
		switch {
		case r.Operator == event.Exists:
			terms[i] = r.Key
		case r.Operator == event.DoesNotExist:
			terms[i] = "!" + r.Key
		case r.Operator == event.In && len(r.Values) == 1:
			terms[i] = r.Key + "=" + r.Values[0]
		default:
			terms[i] = fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), strings.Join(r.Values, ","))
		}
	}
	return printable.Excerpt(strings.Join(terms, ","))
}
