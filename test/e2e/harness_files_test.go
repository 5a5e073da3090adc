package e2e

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// editedFile returns a file's text after replacements, given as pairs. The file must have each text to replace.
func (c *cluster) editedFile(path string, replacements ...string) string {
	c.t.Helper()
	text, err := os.ReadFile(path)
	c.must(err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(c.t, string(text), replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(string(text))
}

// writeFile saves text in a temporary file, and returns its path.
func (c *cluster) writeFile(text string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "input.yaml")
	c.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}
