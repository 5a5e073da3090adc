package notify

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	// These limits, in bytes, keep a message under 4,000. A chat server may split a longer one, and with it the code block.
	maxCause = 2200
	maxNames = 400
	// MaxClusterName is the longest name of a cluster, in bytes.
	MaxClusterName = 253

	// lateAfter is the delay from which a message says when its event happened.
	lateAfter = time.Minute
)

// format returns the text to post. Its first line is the summary that a notification shows.
// dropped is how many messages before it were given up.
func (m message) format(cluster string, dropped int, now time.Time) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Rollout `%s` in cluster `%s`: %s", escape(m.Rollout, maxNames), escape(cluster, MaxClusterName), m.Event)
	if m.Event == event.NotifyNodeFailed {
		fmt.Fprintf(&b, " on `%s`", escape(m.Nodes.String(), maxNames))
	}
	if now.Sub(m.At) >= lateAfter {
		b.WriteString(", at " + m.At.Format(time.DateTime+" MST"))
	}
	if m.Folded > 0 {
		fmt.Fprintf(&b, "\n%s %s not sent", wording.Count(m.Folded, "similar message"), wording.Plural(m.Folded, "was", "were"))
		b.WriteString(wording.If(m.FoldedNodes.Count > 0, ", about `"+escape(m.FoldedNodes.String(), maxNames)+"`") + ".")
	}
	if dropped > 0 {
		fmt.Fprintf(&b, "\n%s could not be delivered.", wording.Count(dropped, "earlier message"))
	}
	fmt.Fprintf(&b, "\n```\n%s\nSee: %s\n```", escape(m.Cause, maxCause), escape(m.Command, maxNames))
	return b.String()
}

// Both Slack and Mattermost act on <!channel>, <@user> and <url|text> even in code.
//
// Mattermost shows an entity in code as it is written, so an ampersand is left alone unless Slack would read it
// as the start of one. That keeps && in a command. A backtick becomes a letter that looks like it, and not
// a quote, which would change what a command means to a shell.
var markup = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&lt;", "&amp;lt;", "&gt;", "&amp;gt;", "&amp;", "&amp;amp;", "`", "\u02cb")

// mention does not match the @ inside a word, as in a user's address or an image's digest.
var mention = regexp.MustCompile(`\B@\b`)

// escape returns text as one line of at most limit bytes that does nothing between backticks. Code already stops
// markdown and @channel. A zero-width space after the @ also stops that where a receiver knows no markdown.
func escape(text string, limit int) string {
	return printable.Clip(mention.ReplaceAllString(markup.Replace(printable.Text(text)), "@\u200b"), limit)
}
