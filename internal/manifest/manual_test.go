package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A guide quotes an example in a YAML block whose first line is a comment with the file's path.
// The quote leaves out the comment at the top of the file.
var (
	quotedExample = regexp.MustCompile("(?s)```yaml\n# (deploy/examples/\\S+)\n(.*?)```")
	topComment    = regexp.MustCompile(`^(#.*\n)*`)
)

func TestTheGuidesQuoteTheExamplesExactly(t *testing.T) {
	guides, err := filepath.Glob("../../docs/guides/*.md")
	require.NoError(t, err)
	var quoted []string
	for _, guide := range guides {
		text, err := os.ReadFile(guide)
		require.NoError(t, err)
		for _, match := range quotedExample.FindAllStringSubmatch(string(text), -1) {
			path, quote := match[1], match[2]
			example, err := os.ReadFile("../../" + path)
			require.NoError(t, err)
			assert.Equal(t, topComment.ReplaceAllString(string(example), ""), quote, "%s differs from %s", guide, path)
			quoted = append(quoted, path)
		}
	}
	assert.Contains(t, quoted, "deploy/examples/reboot.yaml")
}
