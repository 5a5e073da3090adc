package sentinel

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// file is what one look at the sentinel file found. It is zero if there is no file.
type file struct {
	exists bool
	// modified is in Unix nanoseconds, and identifies a version of the file.
	modified int64
	// beforeBoot is what the clock says, which may be wrong.
	beforeBoot bool
	// kernelBootID is that of the boot in which the file was seen.
	kernelBootID string
}

func readFile(path string) (file, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Without the folder, a wrong path would look like a node that never needs a reboot.
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return file{}, fmt.Errorf("the folder %s does not exist; check --file, and that the node's folder is mounted", filepath.Dir(path))
		}
		return file{}, nil
	case err != nil:
		return file{}, fmt.Errorf("cannot look for the file: %w; check --file, and that user %d may enter its folder", err, os.Getuid())
	case info.IsDir():
		return file{}, fmt.Errorf("%s is a folder; give --file the path of the file that asks for a reboot", path)
	}
	id, began, err := readBoot()
	if err != nil {
		return file{}, fmt.Errorf("cannot tell when this machine booted: %w; the sentinel needs Linux, with /proc mounted", err)
	}
	return file{exists: true, modified: info.ModTime().UnixNano(), beforeBoot: info.ModTime().Before(began), kernelBootID: id}, nil
}

func readBoot() (id string, began time.Time, err error) {
	// Read before the uptime, so that a delay between the two cannot make a new file look old.
	now := time.Now()
	uptime, uptimeErr := os.ReadFile("/proc/uptime")
	bootID, idErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err := errors.Join(uptimeErr, idErr); err != nil {
		return "", began, err
	}
	seconds, _, _ := strings.Cut(string(uptime), " ")
	up, err := time.ParseDuration(seconds + "s")
	return strings.TrimSpace(string(bootID)), now.Add(-up), err
}
