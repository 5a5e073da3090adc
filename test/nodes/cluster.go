package nodes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/machine"
	"github.com/rollbook/rollbook/test/nodes/network"
)

const (
	webPort = 80
	apiPort = 6443
	// bringUpTimeout is generous, because the host may be busy with other work.
	bringUpTimeout = 10 * time.Minute
)

// ClusterSpec describes a cluster. Its nodes are named cp1, cp2, … and w1, w2, ….
type ClusterSpec struct {
	Name, Kubernetes       string
	ControlPlanes, Workers int
}

// Cluster is a kubeadm cluster on a network of its own.
type Cluster struct {
	ClusterSpec
	// Client and Dynamic are cluster-admin.
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Nodes lists the control-plane nodes first.
	Nodes []*Node

	lab     *Lab
	dir     string
	network *network.Network

	mu sync.Mutex
	// cleanups are run by Stop, in reverse order.
	cleanups []func() error
}

// NewCluster returns a cluster whose nodes are Ready. It runs until it, or the lab, is stopped.
func (l *Lab) NewCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	if spec.ControlPlanes < 1 || spec.ControlPlanes+spec.Workers > network.MaxNodes {
		return nil, fmt.Errorf("cluster %s needs a control-plane node, and can have up to %d nodes", spec.Name, network.MaxNodes)
	}
	ctx, cancel := context.WithTimeout(ctx, bringUpTimeout)
	defer cancel()
	c := &Cluster{ClusterSpec: spec, lab: l, dir: filepath.Join(l.dir, spec.Name)}
	l.mu.Lock()
	l.clusters = append(l.clusters, c)
	l.mu.Unlock()
	for _, s := range []struct {
		what string
		work func(context.Context) error
	}{
		{"making the machines", c.createMachines},
		{"booting and installing " + spec.Kubernetes, c.provision},
		{"running kubeadm init", c.initialize},
		{"running kubeadm join", c.join},
		{"waiting for the nodes", c.WaitReady},
	} {
		if err := c.runStage(ctx, s.what, s.work); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	return c, nil
}

func (c *Cluster) runStage(ctx context.Context, what string, work func(context.Context) error) error {
	what += " in cluster " + c.Name
	began := time.Now()
	if err := host.WithHeartbeat(c.lab.progress, what, func() error { return work(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	host.Logf(c.lab.progress, "done %s (%s)", what, time.Since(began).Round(time.Second))
	return nil
}

// createMachines creates the cluster's folders, network, machines and servers, and registers a cleanup for each.
func (c *Cluster) createMachines(ctx context.Context) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, func() error { return os.RemoveAll(c.dir) })
	shared := filepath.Join(c.dir, "shared")
	if err := errors.Join(os.Mkdir(shared, 0o755), os.Chown(shared, machine.HostUID, machine.HostUID)); err != nil {
		return err
	}
	if c.network, err = network.New(ctx); err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, c.network.Close)
	for i := range c.ControlPlanes + c.Workers {
		name := fmt.Sprint("cp", i+1)
		if i >= c.ControlPlanes {
			name = fmt.Sprint("w", i+1-c.ControlPlanes)
		}
		m, err := machine.New(ctx, machine.Spec{
			Name: name, Root: c.lab.root, Disk: filepath.Join(c.dir, name), Shared: shared,
			Network: c.network, Index: network.NodeIndex(i + 1), Cgroup: c.lab.group.Child(c.Name + "-" + name),
		})
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, &Node{Machine: m, ControlPlane: i < c.ControlPlanes})
		c.cleanups = append(c.cleanups, m.CutPower)
	}
	return c.serve()
}

func (c *Cluster) serve() error {
	if _, err := c.serveHTTP(webPort, c.lab.web); err != nil {
		return err
	}
	api, err := c.network.Listen(apiPort)
	if err != nil {
		return err
	}
	go c.balance(api)
	c.cleanups = append(c.cleanups, api.Close)
	return nil
}

// Serve serves HTTP on the cluster's network until the cluster stops, and returns the URL at which nodes and pods reach it.
func (c *Cluster) Serve(handler http.Handler) (url string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serveHTTP(0, handler)
}

func (c *Cluster) serveHTTP(port int, handler http.Handler) (url string, err error) {
	listener, err := c.network.Listen(port)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	c.cleanups = append(c.cleanups, server.Close)
	return "http://" + listener.Addr().String(), nil
}

// Stop cuts the power of every node, and removes the cluster's files. It can be called more than once.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *Node {
	for _, n := range c.Nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

func (c *Cluster) controlPlane() []*Node { return c.Nodes[:c.ControlPlanes] }
