package typo

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDistance(t *testing.T) {
	for words, want := range map[[2]string]int{
		{"", ""}: 0, {"kind", "kind"}: 0, {"", "kind"}: 4, {"kid", "kind"}: 1, {"king", "kind"}: 1, {"knid", "kind"}: 1,
		{"ikdn", "kind"}: 2, {"aa", "aaa"}: 1, {"kitten", "sitting"}: 3, {"ip-10-0-17.internal", "ip-10-1-71.internal"}: 2,
	} {
		assert.Equal(t, want, Distance(words[0], words[1]), words)
		assert.Equal(t, want, Distance(words[1], words[0]), words)
	}
}
