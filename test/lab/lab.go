package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/rollbook/rollbook/test/host"
)

// Options configure a lab. The zero value is fine.
type Options struct {
	// Progress receives messages about installs and waits. The default is stderr.
	Progress io.Writer
	// Kubernetes is the control plane's release, such as v1.31.4. The default is [DefaultKubernetes].
	Kubernetes string
	// WatchCache turns on the API server's watch cache, which large clusters
	// need. Without it a watch can resume across a restart of the API server;
	// with it the watch ends in 410, and a witness reports a gap.
	WatchCache bool
	// BuildFirst builds rollbook before taking the lab's lock, so that other labs do not wait for the build.
	BuildFirst bool
}

// Lab is a running control plane.
type Lab struct {
	// Client and Dynamic act as [Admin].
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Dir holds the logs and kubeconfigs. Stop removes it.
	Dir string

	options     Options
	programs    map[string]string
	credentials credentials
	metadata    metadata.Interface
	audit       auditLog
	mounts      mounts
	lock        *os.File
	etcdURL     string
	apiAddress  string
	// accountBindings are the bindings of the service account from UseServiceAccount.
	accountBindings []roleBinding

	build    sync.Mutex
	rollbook string

	mu       sync.Mutex
	stopped  bool
	servers  map[string]*Process
	children []*Process
	proxies  []*Proxy
}

// Start installs what is missing, waits for any other lab to end, and boots a
// control plane with no nodes. The context bounds only the start; the lab runs
// until [Lab.Stop].
func Start(ctx context.Context, options Options) (*Lab, error) {
	if options.Progress == nil {
		options.Progress = os.Stderr
	}
	cache, err := host.CacheFolder()
	if err != nil {
		return nil, err
	}
	programs, err := findAll(ctx, host.Installer{Cache: cache, Progress: options.Progress}, options.Kubernetes)
	if err != nil {
		return nil, err
	}
	l := &Lab{
		// The lock allows only one lab at a time, so the folder's name can be fixed. Each start then also cleans
		// up after a lab that was killed.
		Dir:      filepath.Join(cache, "run"),
		options:  options,
		programs: programs,
		servers:  map[string]*Process{},
	}
	if options.BuildFirst {
		if _, err := l.RollbookBinary(ctx); err != nil {
			return nil, err
		}
	}
	if l.lock, err = host.LockLab(ctx, cache, options.Progress); err != nil {
		return nil, err
	}
	if err := l.boot(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start the lab: %w", err), l.Stop())
	}
	return l, nil
}

// Stop ends every process of the lab and removes its files. It can be called
// more than once, and from any goroutine.
func (l *Lab) Stop() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return nil
	}
	l.stopped = true
	l.endChildren()
	for _, p := range l.servers {
		p.Kill()
	}
	return errors.Join(os.RemoveAll(l.Dir), l.lock.Close())
}

// Children returns the processes started for the caller since the last Reset,
// those that have ended included.
func (l *Lab) Children() []*Process {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.children)
}

// endChildren stops the proxies, the child processes and the volume reports. The caller must hold l.mu.
func (l *Lab) endChildren() {
	l.mounts.reset()
	for _, p := range l.proxies {
		p.Close()
	}
	for _, p := range l.children {
		p.Kill()
	}
	l.proxies, l.children = nil, nil
}

var errStopped = errors.New("the lab has stopped")

func (l *Lab) path(name string) string { return filepath.Join(l.Dir, name) }
