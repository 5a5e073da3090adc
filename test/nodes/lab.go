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

// limits are for all nodes together. The weight keeps a control plane's probes passing beside a compiler.
var limits = cgroup.Limits{MemoryBytes: 10 << 30, Tasks: 12000, Weight: 8}

// Lab makes clusters. One lab, of either kind, runs at a time for each cache folder.
type Lab struct {
	artifacts
	progress io.Writer
	lock     *os.File
	// The lock makes a fixed folder and cgroup enough, so each start clears up after a lab that was killed.
	dir   string
	group cgroup.Group

	mu       sync.Mutex
	clusters []*Cluster
}

// Start says why real nodes cannot run here, or else installs and builds what they
// need, and waits for any other lab to end.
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
