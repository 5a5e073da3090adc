package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const releaseURL = "https://dl.k8s.io/release"

// downloadRelease fetches programs from a folder of a Kubernetes release, and
// checks each against the SHA-256 that is published beside it.
func downloadRelease(ctx context.Context, folderURL string, programs []string, bin string) error {
	for _, program := range programs {
		if err := downloadChecked(ctx, folderURL+"/"+program, filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

func downloadChecked(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := Download(ctx, url+".sha256", &published, 1<<10); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")

	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	digest := sha256.New()
	if err := errors.Join(Download(ctx, url, io.MultiWriter(file, digest), 1<<30), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != want {
		return fmt.Errorf("%s has SHA-256 %s, but the release says %q; try again", url, got, want)
	}
	return os.Chmod(path, 0o755)
}
