package install

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab/labtest"
)

const (
	platform = "linux/" + runtime.GOARCH
	version  = "v0.0.0-test"
)

// binaryFromImage runs make image against a registry on loopback, pulls the image, and returns the path of its entrypoint.
func binaryFromImage(t *testing.T, makeArgs ...string) string {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/platform/rollbook"
	runBuildTool(t, root, "make", append(makeArgs, "image", "IMAGE="+repository, "VERSION="+version, "PLATFORMS="+platform)...)

	tag, err := name.NewTag(repository + ":" + version)
	require.NoError(t, err)
	image, err := remote.Image(tag, remote.WithContext(t.Context()), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	files := t.TempDir()
	untar := exec.CommandContext(t.Context(), "tar", "-x", "-f", "-", "-C", files)
	untar.Stdin = mutate.Extract(image)
	_, stderr, err := runIsolated(t, untar)
	require.NoError(t, err, stderr)
	return filepath.Join(files, config.Config.Entrypoint[0])
}

// Building with the release flags would recompile the Kubernetes libraries, so this test packs the lab's binary
// into the image. A test with the build tag "long" builds the real one.
func TestTheBinaryInThePushedImageCompletesARollout(t *testing.T) {
	l := labtest.New(t)
	binary, err := l.RollbookBinary(t.Context())
	require.NoError(t, err)
	dist := t.TempDir()
	built := filepath.Join(dist, platform, "rollbook")
	require.NoError(t, os.MkdirAll(filepath.Dir(built), 0o700))
	require.NoError(t, os.Symlink(binary, built))

	completeARollout(t, l, binaryFromImage(t, "DIST="+dist, "--assume-old="+built))
}
