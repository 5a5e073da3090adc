package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSONEscapesWhatATerminalWouldActOn(t *testing.T) {
	encoded, err := JSON("a && b \x1b \x7f \u009b \u202e \U000e0001 é")
	require.NoError(t, err)
	assert.Equal(t, `"a && b \u001b \u007f \u009b \u202e \udb40\udc01 é"`, string(encoded))
}

func TestTextIsOneLineWithoutControlCharacters(t *testing.T) {
	assert.Equal(t, `red \x1b[31m  second\x00 \u202e é`, Text("red \x1b[31m\r\nsecond\x00 \u202e é"))
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	assert.Equal(t, "éééé", Clip("éééé", 8))
	assert.Equal(t, "é...", Clip("éééé", 6))
}
