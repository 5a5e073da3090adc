package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// excerptLength is how many bytes a message quotes of text that comes from the cluster or from a user.
const excerptLength = 400

// Text makes text safe for one line of a terminal or a log. White space
// becomes a space, and whatever else does not print is spelled out.
func Text(text string) string {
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

// Excerpt cuts text to the length that a message quotes.
func Excerpt(text string) string { return Clip(text, excerptLength) }
