package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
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

func TestTheExamplesThatRebootHaveTheSameJob(t *testing.T) {
	job := func(name string) *corev1.PodTemplateSpec {
		text, err := os.ReadFile("../../deploy/examples/" + name)
		require.NoError(t, err)
		var example v1alpha1.NodeRollout
		require.NoError(t, yaml.Unmarshal(text, &example))
		require.NotNil(t, example.Spec.NodeVersion, name)
		return example.Spec.NodeVersion.Job
	}
	for _, name := range []string{"reboot-on-demand.yaml", "ceph.yaml", "longhorn.yaml"} {
		assert.Equal(t, job("reboot.yaml"), job(name), name)
	}
}
