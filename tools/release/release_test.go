package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standIns returns a dist folder in which each binary contains only its platform's name.
// test/install runs a real one.
func standIns(t *testing.T, platforms ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	dist := t.TempDir()
	for _, p := range platforms {
		require.NoError(t, os.MkdirAll(filepath.Join(dist, p), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dist, p, "rollbook"), []byte(p), 0o600))
	}
	return dist
}

func startRegistry(t *testing.T) (repository string) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/platform/rollbook"
}

func unpack(t *testing.T, r io.Reader) map[string]entry {
	t.Helper()
	entries := map[string]entry{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		entries[header.Name] = entry{*header, content}
	}
}

func TestEachArchitectureGetsItsOwnBinaryAndTheRootsAndRunsAsNonRoot(t *testing.T) {
	dist, repository := standIns(t, "linux/amd64", "linux/arm64"), startRegistry(t)
	var first, second strings.Builder
	args := []string{"-version", "v1.2.3", "-dist", dist, "-image", repository, "push", "linux/amd64", "linux/arm64"}
	require.NoError(t, run(t.Context(), args, &first))
	require.NoError(t, run(t.Context(), args, &second))
	assert.Equal(t, first.String(), second.String(), "the digest is the same each time")

	tag, err := name.NewTag(repository + ":v1.2.3")
	require.NoError(t, err)
	index, err := remote.Index(tag)
	require.NoError(t, err)
	require.NoError(t, validate.Index(index))
	digest, err := index.Digest()
	require.NoError(t, err)
	assert.Contains(t, first.String(), "image.digest="+digest.String())

	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, arch, config.Architecture)
		assert.Equal(t, "65532:65532", config.Config.User)

		files := unpack(t, mutate.Extract(image))
		binary := files[strings.TrimPrefix(config.Config.Entrypoint[0], "/")]
		assert.Equal(t, "linux/"+arch, string(binary.content))
		assert.EqualValues(t, 0o755, binary.Mode)
		authorities := 0
		for block, rest := pem.Decode(files["etc/ssl/certs/ca-certificates.crt"].content); block != nil; block, rest = pem.Decode(rest) {
			_, err := x509.ParseCertificate(block.Bytes)
			require.NoError(t, err)
			authorities++
		}
		assert.Greater(t, authorities, 50)
	}
}

func TestAnArchiveHoldsTheBinaryAndKubectlsLinksAndMatchesItsChecksum(t *testing.T) {
	dist := standIns(t, "linux/amd64", "darwin/arm64")
	require.NoError(t, run(t.Context(), []string{"-version", "v1.2.3", "-dist", dist, "-license", "../../LICENSE", "archives", "linux/amd64", "darwin/arm64"}, io.Discard))
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	require.NoError(t, err)

	for archive, platform := range map[string]string{"rollbook-v1.2.3-linux-amd64.tar.gz": "linux/amd64", "rollbook-v1.2.3-darwin-arm64.tar.gz": "darwin/arm64"} {
		packed, err := os.ReadFile(filepath.Join(dist, archive))
		require.NoError(t, err)
		assert.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(packed), archive))
		plain, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err)
		files := unpack(t, plain)
		assert.Equal(t, platform, string(files["rollbook"].content))
		assert.Equal(t, "rollbook", files["kubectl-rollbook"].Linkname)
		assert.Contains(t, string(files["LICENSE"].content), "Apache License")
	}
}

func TestBadInputIsRefusedWithWhatToTry(t *testing.T) {
	// There are no binaries, so nothing is pushed even if a bad name is accepted.
	dist, repository := standIns(t), startRegistry(t)
	for _, c := range []struct{ version, image, platform, want string }{
		{"v1", "rollbook", "linux/amd64", "try: IMAGE=REGISTRY/rollbook"},
		{"v1", repository + ":v1", "linux/amd64", "VERSION for the tag"},
		{"v1+build", repository, "linux/amd64", "VERSION=v1.2.3"},
		{"v1", repository, "amd64", "PLATFORMS=linux/amd64"},
		{"v1", repository, "linux/riscv64", "linux/riscv64/rollbook: no such file"},
	} {
		assert.ErrorContains(t, run(t.Context(), []string{"-version", c.version, "-dist", dist, "-image", c.image, "push", c.platform}, io.Discard), c.want)
	}
}
