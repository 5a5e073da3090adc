package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// ErrInUse is wrapped by the error that Open and OpenReadOnly return if the journal is locked.
var ErrInUse = errors.New("in use")

var (
	errClosed   = errors.New("the journal is closed")
	errReadOnly = errors.New("the journal is open for reading only")
)

// errDamage is wrapped by every error that reports damage, and ends its message.
var errDamage = errors.New("restore a backup, or move the folder aside to start a new journal")

// damaged reports damage to a file as a whole.
func damaged(path string, cause error) error {
	return fmt.Errorf("journal segment %s is damaged: %w; %w", path, cause, errDamage)
}

func damagedAt(path, place string, cause error) error {
	return fmt.Errorf("journal segment %s is damaged %s: %w; %w", path, place, cause, errDamage)
}

func writeFailed(dir string, cause error) error {
	if errors.Is(cause, errDamage) {
		return cause
	}
	next := "check the volume and its free space"
	switch {
	case errors.Is(cause, syscall.ENOSPC), errors.Is(cause, syscall.EDQUOT), errors.Is(cause, syscall.EFBIG):
		next = "free space on the volume or enlarge it"
	case errors.Is(cause, fs.ErrPermission), errors.Is(cause, syscall.EROFS):
		next = "make the folder and its files writable for this user"
	case errors.Is(cause, syscall.ENOTDIR):
		next = "choose a path that is a folder"
	}
	return fmt.Errorf("cannot write journal %s: %w; %s, then start again", dir, cause, next)
}
