package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoCommandOfRollbookIsBrokenAcrossLines(t *testing.T) {
	for _, sub := range newRootCommand().Commands() {
		command := "rollbook " + sub.Name() + " gpu-driver"
		lines := fit([]string{strings.Repeat("word ", 20) + "try: " + command})
		assert.Equal(t, "    "+command, lines[len(lines)-1])
	}
}

func TestTheScreenCountsTheRowsOfWideCharactersAndLongCommands(t *testing.T) {
	var out bytes.Buffer
	s := screen{out: &out, size: func() (int, int) { return 20, 10 }}
	require.NoError(t, s.draw([]string{"年末の変更凍結ですよね", "See: kubectl describe node n1"}))
	assert.Equal(t, "年末の変更凍結ですよ\n    ね\x1b[K\nSee:\x1b[K\n    kubectl describe node n1\x1b[K\n\x1b[J", out.String())
	assert.Equal(t, 5, s.rows)
}

func TestANarrowScreenWrapsARowUnderItsStart(t *testing.T) {
	var out bytes.Buffer
	s := screen{out: &out, size: func() (int, int) { return 80, 24 }}
	name := strings.Repeat("n", 70)
	require.NoError(t, s.draw(subtable([][]string{{name, strings.Repeat("word ", 12) + "end"}})))
	assert.Equal(t, "  "+name+"  word\n      "+strings.Repeat("word ", 11)+"end\n\x1b[J", strings.ReplaceAll(out.String(), "\x1b[K", ""))
}
