package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/cgroup"
	"github.com/rollbook/rollbook/test/nodes/network"
)

const (
	// HostUID is the user and group ID on the host that a node's root is mapped to.
	HostUID = 1_000_000
	// SharedFolder is where [Spec.Shared] is mounted in a node.
	SharedFolder = "/mnt/shared"

	mappedIDs = 65536
	// rebootDelay is how long a node stays off in a reboot.
	rebootDelay = 5 * time.Second
)

// Spec describes a machine.
type Spec struct {
	Name string
	// Root is the read-only root file system. Disk is a new folder for everything that the node writes. Shared is
	// a folder, owned by [HostUID], that other nodes mount too.
	Root, Disk, Shared string
	Network            *network.Network
	Index              network.NodeIndex
	// Cgroup is made for each boot.
	Cgroup cgroup.Group
}

// Machine is one simulated computer. PowerOn and CutPower must not be called concurrently.
type Machine struct {
	Spec
	cancelPower context.CancelFunc
	// off is closed when the machine is off. err is then the error that stopped it, if any.
	off   chan struct{}
	err   error
	boots atomic.Int64
}

// New makes a machine that is off.
func New(ctx context.Context, spec Spec) (*Machine, error) {
	for _, name := range []string{"", "upper", "work"} {
		folder := filepath.Join(spec.Disk, name)
		if err := errors.Join(os.Mkdir(folder, 0o755), os.Chown(folder, HostUID, HostUID)); err != nil {
			return nil, err
		}
	}
	// The node gets its own copy of /var, because containerd cannot put its overlay mounts on top
	// of the root's overlay.
	if _, err := host.Output(ctx, exec.Command("cp", "--archive", filepath.Join(spec.Root, "var"), spec.Disk)); err != nil {
		return nil, err
	}
	m := &Machine{Spec: spec, cancelPower: func() {}, off: make(chan struct{})}
	close(m.off)
	return m, nil
}

// VarPath returns where a file under the node's /var is on the host.
func (m *Machine) VarPath(name string) string { return filepath.Join(m.Disk, "var", name) }

// Boots counts how often the machine has started.
func (m *Machine) Boots() int { return int(m.boots.Load()) }

// IsOff reports whether the machine is off until [Machine.PowerOn] is called. A rebooting machine counts as on.
func (m *Machine) IsOff() bool {
	select {
	case <-m.off:
		return true
	default:
		return false
	}
}

// PowerOn boots the machine and waits for its shell. From then on it boots again after each reboot.
func (m *Machine) PowerOn(ctx context.Context) error {
	if !m.IsOff() {
		return fmt.Errorf("node %s is on already", m.Name)
	}
	power, cancel := context.WithCancel(context.Background())
	off := make(chan struct{})
	m.cancelPower, m.off = cancel, off
	go func() {
		defer close(off)
		m.err = m.run(power)
	}()
	err := host.Wait(ctx, func(ctx context.Context) error {
		if m.IsOff() {
			return nil
		}
		_, err := m.Run(ctx, "true")
		return err
	})
	if m.IsOff() {
		err = errors.Join(errors.New("it went off"), m.err)
	}
	if err != nil {
		console, _ := os.ReadFile(filepath.Join(m.Disk, consoleFile))
		return fmt.Errorf("boot node %s: %w; its console ends:\n%s", m.Name, err, host.LastLines(string(console)))
	}
	return nil
}

// CutPower stops the machine at once. Its connections are not closed.
func (m *Machine) CutPower() error {
	m.cancelPower()
	<-m.off
	return m.err
}

func (m *Machine) run(power context.Context) error {
	for {
		m.boots.Add(1)
		again, err := m.bootOnce(power)
		if err != nil || !again {
			return err
		}
		select {
		case <-power.Done():
			return nil
		case <-time.After(rebootDelay):
		}
	}
}

// WaitOff waits until the machine has powered itself off.
func (m *Machine) WaitOff(ctx context.Context) error {
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	select {
	case <-m.off:
		return m.err
	case <-ctx.Done():
		return fmt.Errorf("node %s is still on: %w", m.Name, ctx.Err())
	}
}
