package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// journalDisk is storage for the controller's journal that a test can fill up.
type journalDisk struct {
	// After fill, the controller is running or starting, and its journal cannot grow. free undoes that.
	fill, free func()
	// cause is the error that a write returns while the disk is full.
	cause syscall.Errno
}

// useSmallDisk moves the journal to a 16 MiB tmpfs. An idle helper process mounts it in a private mount
// namespace, and the controller reaches it through /proc/PID/root. If the system does not allow that, a limit on
// file size is used instead.
func (c *cluster) useSmallDisk() journalDisk {
	c.t.Helper()
	mountPoint := c.t.TempDir()
	const script = `mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec sleep infinity`
	holder, err := c.StartProcess(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, mountPoint))
	if err == nil {
		err = holder.WaitUntil(c.ctx, func(context.Context) error {
			if !strings.HasPrefix(holder.Log(), "mounted") {
				return errors.New("not mounted")
			}
			return nil
		})
	}
	if err != nil {
		c.t.Logf("no tmpfs, so the size of files is limited instead: %v", err)
		return c.useFileSizeLimit()
	}
	root := fmt.Sprintf("/proc/%d/root%s", holder.PID(), mountPoint)
	c.rollbook.journal = filepath.Join(root, "journal")
	filler := filepath.Join(root, "ballast")
	return journalDisk{
		fill:  func() { require.ErrorIs(c.t, os.WriteFile(filler, make([]byte, 16<<20), 0o600), syscall.ENOSPC) },
		free:  func() { c.must(os.Remove(filler)) },
		cause: syscall.ENOSPC,
	}
}

func (c *cluster) useFileSizeLimit() journalDisk {
	return journalDisk{
		fill: func() {
			c.rollbook.Kill()
			segment, err := os.Stat(filepath.Join(c.rollbook.journal, "0000000001.segment"))
			c.must(err)
			const block = 512
			c.rollbook.launcher = []string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, segment.Size()/block)}
			c.rollbook.startNoWait()
		},
		free:  func() { c.rollbook.launcher = nil },
		cause: syscall.EFBIG,
	}
}

func TestAFullDiskStopsAllWritesToTheClusterUntilSpaceIsFreed(t *testing.T) {
	c := newCluster(t)
	disk := c.useSmallDisk()
	c.addDriver(1)
	release := c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "")
	sent := len(c.nodeAndPodWrites())

	disk.fill()
	// The first batches may still fit into pages that bbolt has freed.
	c.eventually(func(context.Context) error {
		if c.rollbook.Exited() {
			return nil
		}
		c.addRandomLabels("node-01", 2000)
		return errors.New("the controller still runs")
	})
	line := c.rollbook.waitFailure()
	assert.Contains(t, line, disk.cause.Error())
	assert.Contains(t, line, "free space")

	release()
	c.rollbook.startNoWait()
	assert.Contains(t, c.rollbook.waitFailure(), disk.cause.Error())
	assert.Len(t, c.nodeAndPodWrites(), sent)

	disk.free()
	c.rollbook.start()
	r.waitUpgraded("node-01")
	assert.NotContains(t, c.rollbook.Log(), waitingForLease)
}
