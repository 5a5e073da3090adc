package surface

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check compares lines with the list at path. If rewrite is set, it adds the new lines
// to the list. It never removes a line.
func Check(t *testing.T, path string, lines []string, rewrite bool) {
	t.Helper()
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	require.NotEmpty(t, lines)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	require.Empty(t, missing(listed, lines), "these lines of %s no longer hold, which breaks what was built on a release", path)
	if rewrite {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
		return
	}
	require.Empty(t, missing(lines, listed), "these are not in %s; to promise them for good, run this test with -rewrite", path)
}

func missing(wanted, among []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return slices.Contains(among, line) })
}
