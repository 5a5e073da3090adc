package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestPositions(t *testing.T) {
	for text, want := range map[string]string{
		"17": "17", "90m": "2026-01-31T20:30:00Z", "2d": "2026-01-29T22:00:00Z", "2026-01-02": "2026-01-02T00:00:00Z",
		"2026-01-02 03:04": "2026-01-02T03:04:00Z", "2026-01-02T03:04:05.678+01:00": "2026-01-02T02:04:05.678Z",
	} {
		position, err := ParsePosition(text, querytest.Start)
		require.NoError(t, err, text)
		assert.Equal(t, want, position.String(), text)
	}
	for _, text := range []string{"soon", "-1", "99999999999999999999999", "2026-13-01"} {
		_, err := ParsePosition(text, querytest.Start)
		assert.ErrorContains(t, err, "is not a sequence number", text)
	}
}

func TestTimesAreReadInTheUsualSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2026-01-31T20:30:00Z": {
			"1h30m", "1.5h", "-90m", "90m ago", "90 minutes ago", "1 hour 30 min", "now-90m", "20:30", "today 20:30", "21:30 Europe/Berlin", "@1769891400",
			"2026-01-31t20:30:00z", "2026-01-31 20:30 UTC", "2026-01-31T21:30:00+0100", "2026-01-31T21:30:00 01:00", "2026-01-31 15:30:00-05",
			"2026-01-31 21:30:00 +0100 CET", "Sat, 31 Jan 2026 20:30:00 GMT", "Sat Jan 31 20:30:00 UTC 2026", "Sat 2026-01-31 21:30 Europe/Berlin",
			" 2026/01/31 20:30:00\r\n", "20260131T203000Z",
		},
		"2026-01-30T23:00:00Z": {"23:00", "yesterday 23:00", "0d23h"},
		"2026-01-24T22:00:00Z": {"1w", "7 days ago"},
	} {
		for _, text := range spellings {
			position, err := ParsePosition(text, querytest.Start)
			if assert.NoError(t, err, text) {
				assert.Equal(t, want, position.String(), text)
			}
		}
	}
	for _, text := range []string{" ", "2026-01-31 20:30 CST", "20:30 Europe/Atlantis", "99999999d", "5 fortnights", "25:00", "2026-01-31T20:30:00+99:00", "0001-01-01"} {
		_, err := ParsePosition(text, querytest.Start)
		assert.Error(t, err, text)
	}
}
