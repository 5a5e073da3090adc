package history

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestTheLongestSoaksAddUpWithoutWrapping(t *testing.T) {
	waves := slices.Repeat([]event.Wave{{Soak: 99_999 * time.Hour}}, 32)
	assert.InDelta(t, 32*99_999*3600.0, soakSecondsLeft(waves, event.WaveProgress{}, 1), 1)
}
