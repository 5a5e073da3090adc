package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Lock takes an exclusive lock that lasts until the file is closed or the process dies. If it has to wait, it
// writes one progress line that names the holder.
func Lock(ctx context.Context, path, holder string, progress io.Writer) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the lock: %w", err)
	}
	announced := false
	err = Poll(ctx, func() (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return true, err
		}
		if !announced {
			Logf(progress, "waiting for %s, which holds %s", holder, path)
			announced = true
		}
		return false, nil
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
	return file, nil
}
