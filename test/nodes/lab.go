package nodes

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/cgroup"
	"github.com/rollbook/rollbook/test/nodes/machine"
)

// limits apply to all nodes together. The high CPU weight keeps the control plane's probes passing while
// the host is compiling.
var limits = cgroup.Limits{MemoryBytes: 10 << 30, Tasks: 12000, Weight: 8}

// Lab creates clusters. Only one lab, of this package or package lab, runs at a time for each cache folder.
type Lab struct {
	artifacts
	progress io.Writer
	lock     *os.File
	// The lock allows only one lab at a time, so the folder and the cgroup have fixed names. Each start then also
	// cleans up after a lab that was killed.
	dir   string
	group cgroup.Group

	mu       sync.Mutex
	clusters []*Cluster
}

// Start installs and builds what the nodes need, and waits for any other lab to end. If real nodes cannot run on
// this host, the error says why.
func Start(ctx context.Context, progress io.Writer) (*Lab, error) {
	layout, err := machine.Check()
	if err != nil {
		return nil, err
	}
	cache, err := host.CacheFolder()
	if err != nil {
		return nil, err
	}
	l := &Lab{progress: progress, dir: filepath.Join(cache, "nodes"), group: cgroup.Group{Layout: layout, Path: machine.GroupName(cache)}}
	if l.artifacts, err = prepareArtifacts(ctx, host.Installer{Cache: cache, Progress: progress}); err != nil {
		return nil, err
	}
	if l.lock, err = host.LockLab(ctx, cache, progress); err != nil {
		l.registry.Close()
		return nil, err
	}
	if err := errors.Join(l.group.Remove(ctx), host.EmptyFolder(l.dir), l.group.CreateParent(limits)); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	host.Logf(progress, "real nodes run on cgroup v%d", layout.Version())
	return l, nil
}

// Stop ends every cluster, and removes the lab's files and cgroups.
func (l *Lab) Stop() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var errs []error
	for _, c := range l.clusters {
		errs = append(errs, c.Stop())
	}
	l.registry.Close()
	return errors.Join(errors.Join(errs...), l.group.Remove(context.Background()), os.RemoveAll(l.dir), l.lock.Close())
}
