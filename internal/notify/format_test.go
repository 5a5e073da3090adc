package notify

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestMarkupIsEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel>":                   "&lt;!channel&gt;",
		"<@U1>":                        "&lt;@\u200bU1&gt;",
		"<https://example.com|click>":  "&lt;https://example.com|click&gt;",
		"&lt;!here&gt;":                "&amp;lt;!here&amp;gt;",
		"@channel (@here), @ALL":       "@\u200bchannel (@\u200bhere), @\u200bALL",
		"one\n```\n# two\r\x1b\u202e ": "one \u02cb\u02cb\u02cb # two \\x1b\\u202e ",
	} {
		assert.Equal(t, want, escape(text, maxCause))
	}
}

func TestCommandsCanBeCopied(t *testing.T) {
	for _, command := range []string{
		`kubectl patch noderollout a --type=merge -p '{"spec":{"paused":false}}'`,
		`kubectl create clusterrole a --verb=get && kubectl create clusterrolebinding a --user=ann@all.example`,
		`kubectl set image ds/driver '*=driver@sha256:0a'`,
	} {
		assert.Equal(t, command, escape(command, maxCause))
	}
}

func FuzzTextStaysInsideItsCode(f *testing.F) {
	for _, text := range []string{"`<!channel>` **[a](b)**\n```\n@all", strings.Repeat("<", 5000), strings.Repeat("é", 5000), "\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name := strings.Repeat("n", 253)
		m := message{
			Event: event.NotifyNodeFailed, Rollout: name, Nodes: listOf(name), Cause: text, Command: "rollbook replay " + name + " --run 1000",
			Folded: 5000, FoldedNodes: listOf(text, name, name),
		}
		formatted := m.format(text, 5000, querytest.Start)
		assert.Less(t, len(formatted), 4000)
		assert.True(t, utf8.ValidString(formatted))
		assert.False(t, strings.ContainsAny(formatted, "<>"))
		assert.Equal(t, 4*2+2*3, strings.Count(formatted, "`"))
		assert.Equal(t, 6, strings.Count(formatted, "\n"))
		assert.True(t, strings.HasSuffix(formatted, m.Command+"\n```"))
	})
}
