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
	// bringUpTimeout is for a machine that is busy with other work.
	bringUpTimeout = 10 * time.Minute
)

// Shape says what a cluster is made of. Its nodes are called cp1, cp2, … and w1, w2, ….
type Shape struct {
	Name, Kubernetes       string
	ControlPlanes, Workers int
}

// Cluster is a kubeadm cluster on a network of its own.
type Cluster struct {
	Shape
	// Client and Dynamic have every right.
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Nodes has the control plane first.
	Nodes []*Node

	lab     *Lab
	dir     string
	network *network.Network

	mu sync.Mutex
	// undo is what Stop has to do, in reverse.
	undo []func() error
}

// NewCluster returns a cluster whose nodes are Ready. It runs until it, or the lab, is stopped.
func (l *Lab) NewCluster(ctx context.Context, shape Shape) (*Cluster, error) {
	if shape.ControlPlanes < 1 || shape.ControlPlanes+shape.Workers > network.Seats {
		return nil, fmt.Errorf("cluster %s needs a control-plane node, and can have up to %d nodes", shape.Name, network.Seats)
	}
	ctx, cancel := context.WithTimeout(ctx, bringUpTimeout)
	defer cancel()
	c := &Cluster{Shape: shape, lab: l, dir: filepath.Join(l.dir, shape.Name)}
	l.mu.Lock()
	l.clusters = append(l.clusters, c)
	l.mu.Unlock()
	for _, s := range []struct {
		what string
		work func(context.Context) error
	}{
		{"making the machines", c.assemble},
		{"booting and installing " + shape.Kubernetes, c.provision},
		{"running kubeadm init", c.initialize},
		{"running kubeadm join", c.join},
		{"waiting for the nodes", c.AwaitReady},
	} {
		if err := c.step(ctx, s.what, s.work); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	return c, nil
}

func (c *Cluster) step(ctx context.Context, what string, work func(context.Context) error) error {
	what += " in cluster " + c.Name
	began := time.Now()
	if err := host.WithHeartbeat(c.lab.progress, what, func() error { return work(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	host.Say(c.lab.progress, "done %s (%s)", what, time.Since(began).Round(time.Second))
	return nil
}

// assemble makes all that Stop has to undo.
func (c *Cluster) assemble(ctx context.Context) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return err
	}
	c.undo = append(c.undo, func() error { return os.RemoveAll(c.dir) })
	shared := filepath.Join(c.dir, "shared")
	if err := errors.Join(os.Mkdir(shared, 0o755), os.Chown(shared, machine.Owner, machine.Owner)); err != nil {
		return err
	}
	if c.network, err = network.New(ctx); err != nil {
		return err
	}
	c.undo = append(c.undo, c.network.Close)
	for i := range c.ControlPlanes + c.Workers {
		name := fmt.Sprint("cp", i+1)
		if i >= c.ControlPlanes {
			name = fmt.Sprint("w", i+1-c.ControlPlanes)
		}
		m, err := machine.New(ctx, machine.Spec{
			Name: name, Root: c.lab.root, Disk: filepath.Join(c.dir, name), Shared: shared,
			Network: c.network, Seat: network.Seat(i + 1), Cgroup: c.lab.group.Child(c.Name + "-" + name),
		})
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, &Node{Machine: m, ControlPlane: i < c.ControlPlanes})
		c.undo = append(c.undo, m.PullPlug)
	}
	return c.serve()
}

func (c *Cluster) serve() error {
	web, err := c.network.Listen(webPort)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: c.lab.web}
	go func() { _ = server.Serve(web) }() // It ends with Close.
	c.undo = append(c.undo, server.Close)
	api, err := c.network.Listen(apiPort)
	if err != nil {
		return err
	}
	go c.balance(api)
	c.undo = append(c.undo, api.Close)
	return nil
}

// Stop pulls every plug, and removes the cluster's files. It can be called more than once.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, undo := range slices.Backward(c.undo) {
		errs = append(errs, undo())
	}
	c.undo = nil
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
