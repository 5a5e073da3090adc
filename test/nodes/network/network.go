// Package network creates the network that one cluster's nodes share: a bridge in its own network namespace, with
// no link to the host. The lab talks to the nodes by opening sockets inside that namespace.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rollbook/rollbook/test/host"
)

const ownNamespace = "/proc/thread-self/ns/net"

// Network lasts until it is closed or the process ends.
type Network struct{ namespace *os.File }

// New makes a network with no node on it.
func New(ctx context.Context) (*Network, error) {
	n := &Network{}
	err := inNamespace(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		n.namespace, err = os.Open(ownNamespace)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	// Give the bridge a fixed MAC address. Otherwise it would change as nodes are connected and disconnected.
	err = n.ip(ctx, nil, "link set lo up", "link add hub address "+hardwareAddress(0)+" type bridge",
		"address add "+BridgeAddress+"/24 dev hub", "link set hub up")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; the kernel needs CONFIG_BRIDGE", err), n.Close())
	}
	return n, nil
}

// Close releases the network namespace.
func (n *Network) Close() error { return n.namespace.Close() }

// inNamespace locks a thread, calls enter to move it to another network namespace, and runs work on it.
func inNamespace(enter, work func() error) error {
	done := make(chan error)
	go func() {
		// If the thread cannot return to its original namespace, it stays locked, so Go ends
		// it with the goroutine.
		runtime.LockOSThread()
		original, err := os.Open(ownNamespace)
		if err != nil {
			done <- err
			return
		}
		defer func() { _ = original.Close() }()
		if err = enter(); err == nil {
			err = work()
		}
		if unix.Setns(int(original.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

func (n *Network) inside(work func() error) error {
	return inNamespace(func() error { return unix.Setns(int(n.namespace.Fd()), unix.CLONE_NEWNET) }, work)
}

// Dial connects to an IP address and port on the network.
func (n *Network) Dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	// Refuse host names: Go would resolve them on other threads, which are in the host's network namespace.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, err
	}
	err = n.inside(func() error {
		conn, err = (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp4", address)
		return err
	})
	return conn, err
}

// Listen listens on a port of the [BridgeAddress].
func (n *Network) Listen(port int) (listener net.Listener, err error) {
	err = n.inside(func() error {
		listener, err = net.Listen("tcp4", fmt.Sprintf("%s:%d", BridgeAddress, port))
		return err
	})
	return listener, err
}

// Command returns a command that runs a host program in this network's namespace. If it cannot enter the
// namespace, the program does not run.
func (n *Network) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--net=/proc/self/fd/3", "--", program}, args...)...)
	cmd.ExtraFiles = []*os.File{n.namespace}
	return cmd
}

// Connect gives a node's network namespace the link eth0.
func (n *Network) Connect(ctx context.Context, index NodeIndex, namespace *os.File) error {
	theirs, err := namespace.Stat()
	if err != nil {
		return err
	}
	if ours, err := os.Stat(ownNamespace); err != nil || os.SameFile(ours, theirs) {
		return errors.Join(errors.New("the machine's own network is never connected"), err)
	}
	return n.ip(ctx, namespace,
		fmt.Sprintf("link add %s type veth peer eth0 address %s netns /proc/self/fd/4", index.link(), hardwareAddress(index)),
		"link set "+index.link()+" master hub up",
		// Nothing rewrites a pod's address, so the lab's servers need this to answer pods.
		fmt.Sprintf("route replace %s via %s", index.PodCIDR(), index.Address()))
}

// Disconnect removes a node's link.
func (n *Network) Disconnect(ctx context.Context, index NodeIndex) error {
	return n.ip(ctx, nil, "link delete "+index.link())
}

func (n *Network) ip(ctx context.Context, peer *os.File, commands ...string) error {
	cmd := n.Command("ip", "-batch", "-")
	cmd.ExtraFiles = append(cmd.ExtraFiles, peer)
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	_, err := host.Output(ctx, cmd)
	return err
}
