package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func toolBundle(install func(ctx context.Context, bin, scratch string) error) Bundle {
	return Bundle{Name: "tool", Version: "v1.2.3", Files: []string{"lab-tool"}, Install: install}
}

func writeTool(_ context.Context, bin, _ string) error {
	return os.WriteFile(filepath.Join(bin, "lab-tool"), []byte("#!/bin/sh\necho tool version 1.2.9\n"), 0o700)
}

func TestAReleaseIsInstalledOnlyIfItsChecksumMatches(t *testing.T) {
	const program = "the program"
	for name, c := range map[string]struct{ served, wantErr string }{
		"intact":  {served: program},
		"altered": {served: "another program", wantErr: "SHA-256"},
		"missing": {wantErr: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/lab-tool.sha256":
					_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(program)))
				case c.served != "":
					_, _ = io.WriteString(w, c.served)
				default:
					http.NotFound(w, r)
				}
			}))
			defer server.Close()
			in := Installer{t.TempDir(), io.Discard}
			paths, err := in.Find(t.Context(), toolBundle(func(ctx context.Context, bin, _ string) error {
				return downloadRelease(ctx, server.URL, []string{"lab-tool"}, bin)
			}))
			if c.wantErr != "" {
				require.ErrorContains(t, err, c.wantErr)
				require.NoDirExists(t, filepath.Join(in.Cache, "tool-v1.2.3"))
				return
			}
			require.NoError(t, err)
			content, err := os.ReadFile(paths["lab-tool"])
			require.NoError(t, err)
			require.Equal(t, program, string(content))
		})
	}
}

func TestConcurrentInstallsRunOnceAndIgnoreAnInterruptedOne(t *testing.T) {
	in := Installer{t.TempDir(), io.Discard}
	interrupted := filepath.Join(in.Cache, "tool-v1.2.3.partial", "bin")
	require.NoError(t, EmptyFolder(interrupted))
	require.NoError(t, writeTool(t.Context(), interrupted, ""))

	var installs atomic.Int32
	b := toolBundle(func(ctx context.Context, bin, scratch string) error {
		installs.Add(1)
		assert.NoFileExists(t, filepath.Join(bin, "lab-tool"))
		return writeTool(ctx, bin, scratch)
	})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			paths, err := in.Find(t.Context(), b)
			assert.NoError(t, err)
			assert.FileExists(t, paths["lab-tool"])
		})
	}
	group.Wait()
	require.EqualValues(t, 1, installs.Load())
}

func TestAProgramOnPathIsUsedIfItsMinorVersionMatches(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, writeTool(t.Context(), dir, ""))
	t.Setenv("PATH", dir)
	in := Installer{t.TempDir(), io.Discard}
	errInstall := errors.New("tried to install")
	b := toolBundle(func(context.Context, string, string) error { return errInstall })

	paths, err := in.Find(t.Context(), b)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(dir, "lab-tool"), paths["lab-tool"])

	b.Version = "v1.20.0"
	_, err = in.Find(t.Context(), b)
	require.ErrorIs(t, err, errInstall)
}

func TestALockSaysWhatItWaitsFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock, err := Lock(t.Context(), path, "nobody", io.Discard)
	require.NoError(t, err)
	defer func() { require.NoError(t, lock.Close()) }()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var output strings.Builder
	_, err = Lock(ctx, path, "another lab", &output)
	require.ErrorIs(t, err, context.Canceled)
	require.Contains(t, output.String(), "waiting for another lab")
}
