package host

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// CacheFolder returns the folder for the programs and the running lab's files, which it creates.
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

// LockLab waits until no other lab, of either kind, uses the cache folder.
// Closing the file lets the next one start.
func LockLab(ctx context.Context, cache string, progress io.Writer) (*os.File, error) {
	return Lock(ctx, filepath.Join(cache, "run.lock"), "another lab", progress)
}
