package host

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// CacheFolder creates and returns the folder for installed programs and the running lab's files.
func CacheFolder() (string, error) {
	const advice = "set ROLLBOOK_LAB_CACHE to a writable folder"
	folder := os.Getenv("ROLLBOOK_LAB_CACHE")
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; %s", err, advice)
		}
		folder = filepath.Join(cache, "rollbook", "lab")
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", fmt.Errorf("%w; %s", err, advice)
	}
	return filepath.Abs(folder)
}

// LockLab waits until no other lab (package lab or nodes) uses the cache folder, and locks it.
// Close the file to unlock.
func LockLab(ctx context.Context, cache string, progress io.Writer) (*os.File, error) {
	return Lock(ctx, filepath.Join(cache, "run.lock"), "another lab", progress)
}
