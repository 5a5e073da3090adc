package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/google/uuid"
)

// writerNote is the file that names the last writer, for the error that a second writer gets. It is not the lock.
const writerNote = "writer"

var writerNotePattern = regexp.MustCompile(`^pid \d+ on host [\w.-]+`)

// folderLock is a flock on the folder itself. Unlike a lock file, a reader can take it without
// creating anything, and nobody can delete it while a writer has it.
type folderLock struct{ folder *os.File }

func lockFolder(dir string, how int) (*folderLock, error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("%s is not a journal: %w", dir, err)
	}
	lock := &folderLock{folder}
	if err = syscall.Flock(int(folder.Fd()), how|syscall.LOCK_NB); err == nil {
		return lock, nil
	}
	defer func() { _ = lock.release() }()
	switch {
	case !errors.Is(err, syscall.EWOULDBLOCK):
		return nil, fmt.Errorf("cannot lock journal %s: %w; use a volume that supports flock", dir, err)
	case syscall.Flock(int(folder.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil:
		return nil, fmt.Errorf("journal %s is %w by a reader; try again when it has finished", dir, ErrInUse)
	default:
		return nil, fmt.Errorf("journal %s is %w by %s", dir, ErrInUse, lastWriter(dir))
	}
}

// release unlocks explicitly. Closing would not be enough, because a child process shares the
// descriptor between fork and exec.
func (l *folderLock) release() error {
	return errors.Join(syscall.Flock(int(l.folder.Fd()), syscall.LOCK_UN), l.folder.Close())
}

// sync makes the folder's entries durable.
func (l *folderLock) sync() error { return l.folder.Sync() }

func (l *folderLock) identity(journal uuid.UUID) string {
	var stat syscall.Stat_t
	boot := bootID()
	if boot == "" || syscall.Fstat(int(l.folder.Fd()), &stat) != nil {
		return uniqueIdentity()
	}
	return shortHash(fmt.Sprintf("%s %d %d %s", boot, stat.Dev, stat.Ino, journal))
}

func uniqueIdentity() string { return shortHash(uuid.NewString()) }

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

func recordWriter(dir string) error {
	host, err := os.Hostname()
	if err != nil {
		host = "unknown"
	}
	path := filepath.Join(dir, writerNote)
	note := fmt.Appendf(nil, "pid %d on host %s\n", os.Getpid(), host)
	if err := os.WriteFile(path+temporarySuffix, note, fileMode); err != nil {
		return err
	}
	return os.Rename(path+temporarySuffix, path)
}

func lastWriter(dir string) string {
	const unknown = "another process"
	file, err := openRegular(filepath.Join(dir, writerNote))
	if err != nil {
		return unknown
	}
	defer func() { _ = file.Close() }()
	note, _ := io.ReadAll(io.LimitReader(file, 512))
	if who := writerNotePattern.Find(note); who != nil {
		return string(who)
	}
	return unknown
}
