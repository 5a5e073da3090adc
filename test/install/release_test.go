//go:build long

package install

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestTheBinaryFromMakeDistIsStaticMatchesTheImageAndCompletesARollout(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	runBuildTool(t, root, "make", "dist", "DIST="+dist, "VERSION="+version, "PLATFORMS="+platform)
	runBuildTool(t, dist, "sha256sum", "--check", "SHA256SUMS")
	runBuildTool(t, unpacked, "tar", "-xzf", filepath.Join(dist, "rollbook-"+version+"-linux-"+runtime.GOARCH+".tar.gz"))
	binary := filepath.Join(unpacked, "rollbook")
	assert.Contains(t, runBuildTool(t, unpacked, binary, "version"), "rollbook "+version+" ")
	assert.Contains(t, runBuildTool(t, unpacked, filepath.Join(unpacked, "kubectl-rollbook"), "--help"), "kubectl rollbook")

	program, err := elf.Open(binary)
	require.NoError(t, err)
	defer func() { _ = program.Close() }()
	for _, segment := range program.Progs {
		assert.NotEqual(t, elf.PT_INTERP, segment.Type, "the image has no dynamic loader")
	}
	runBuildTool(t, unpacked, "cmp", binary, binaryFromImage(t, "DIST="+dist))

	completeARollout(t, labtest.New(t), binary)
}

func TestTheBinaryBuiltFromACloneCompletesARollout(t *testing.T) {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	clone, binary := t.TempDir(), filepath.Join(t.TempDir(), "rollbook")
	runBuildTool(t, clone, "git", "clone", "--quiet", "file://"+checkout, ".")
	runBuildTool(t, clone, "make", "build")
	require.NoError(t, os.Rename(filepath.Join(clone, "bin", "rollbook"), binary))
	require.NoError(t, os.RemoveAll(clone))

	completeARollout(t, labtest.New(t), binary)
}
