package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

const (
	cause = "The PodDisruptionBudget shop/web allows no disruption, because its pod shop/web-5d9c7b6f4-x7k2p is not Ready."
	patch = `kubectl patch noderollout gpu-driver --type=merge -p '{"metadata":{"annotations":{"note":"first, this. Then: that"}}}'`
)

func text(rows ...[]string) string {
	return "\n" + strings.Join(slices.Concat(Table(rows, 2, 2)...), "\n")
}

func TestTheLastColumnWrapsUnderItself(t *testing.T) {
	assert.Equal(t, `
  NODE  PHASE     MESSAGE
  n1    Draining  The PodDisruptionBudget shop/web allows no disruption, because its pod shop/web-5d9c7b6f4-x7k2p is not
                  Ready. See: kubectl -n shop describe pdb web
  東京  Pending`,
		text([]string{"NODE", "PHASE", "MESSAGE"}, []string{"n1", "Draining", cause + " See: kubectl -n shop describe pdb web"}, []string{"東京", "Pending", ""}))
}

func TestTextGoesUnderItsRowIfLongNamesLeaveLittleRoom(t *testing.T) {
	name := strings.Repeat("n", 63)
	assert.Equal(t, `
  `+name+`  Draining  DisruptionBudget
      `+cause+`
  n2                                                               Draining  Evicting          2 pods are left.`,
		text([]string{name, "Draining", "DisruptionBudget", cause}, []string{"n2", "Draining", "Evicting", "2 pods are left."}))
}

func TestARowBreaksAfterALongNameIfTheColumnsAreTooWide(t *testing.T) {
	name, chart := strings.Repeat("n", 47), "|"+strings.Repeat(".", 60)+"|"
	assert.Equal(t, `
  `+name+`
      +10s  `+chart+`  Current
  n2  +20s  `+chart+`  Failed`,
		text([]string{name, "+10s", chart, "Current"}, []string{"n2", "+20s", chart, "Failed"}))
}

func TestACommandIsNeverBroken(t *testing.T) {
	assert.Equal(t, []string{"  To go on:", "      " + patch + ";", "      rollbook waits until then."},
		Wrap("  To go on: "+patch+"; rollbook waits until then.", Columns))
	assert.Equal(t, []string{"To try it again:", "    rollbook retry gpu n2"}, Wrap("To try it again: rollbook retry gpu n2", 30))
	assert.Equal(t, []string{"Paused: rollbook does", "    not go on."}, Wrap("Paused: rollbook does not go on.", 22), "this is no command")
	assert.Equal(t, "\n  n1  Draining  Run:\n      "+patch, text([]string{"n1", "Draining", "Run: " + patch}))
}

func TestWideCharactersTakeTwoColumnsAndAccentsNone(t *testing.T) {
	assert.Equal(t, []string{"年末の変更", "    凍結で", "    す"}, Wrap("年末の変更凍結です", 10))
	assert.Equal(t, 4, Width("cafe\u0301"))
}

func TestAnyTableFitsAndLosesNothing(t *testing.T) {
	words := rapid.SampledFrom([]string{"a", "Draining", "東京都", "e\u0301", "it's", strings.Repeat("n", 47), strings.Repeat("m", 63), strings.Repeat("x", 253), patch + ";"})
	cell := rapid.Map(rapid.SliceOfN(words, 0, 6), func(words []string) string { return strings.Join(words, " ") })
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 1, 8), 1, 5).Draw(t, "rows")
		for i, lines := range Table(rows, 2, 2) {
			assert.Equal(t, strings.ReplaceAll(strings.Join(rows[i], ""), " ", ""), strings.ReplaceAll(strings.Join(lines, ""), " ", ""))
			assert.Equal(t, strings.Count(strings.Join(rows[i], ""), patch), strings.Count(strings.Join(lines, "\n"), patch))
			for _, line := range lines {
				alone := strings.TrimSpace(line)
				assert.True(t, Width(line) <= Columns || alone == patch+";" || !strings.Contains(alone, " "), "too wide: %q", line)
				assert.Equal(t, []string{line}, Wrap(line, Columns), "wrapping again changes nothing")
			}
		}
	})
}
