package nodes

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/machine"
)

// Node is a machine with a kubelet.
type Node struct {
	*machine.Machine
	ControlPlane bool
}

func (n *Node) address(port int) string { return fmt.Sprintf("%s:%d", n.Index.Address(), port) }

// SetShutdownGrace gives the kubelet this shutdownGracePeriod, a third of which is for critical pods,
// and restarts it if that is a change. Zero, which is kubeadm's default, turns graceful shutdown off.
func (n *Node) SetShutdownGrace(ctx context.Context, grace time.Duration) error {
	_, err := n.Run(ctx, fmt.Sprintf(`if ! grep -qx 'shutdownGracePeriod: %[1]s' /var/lib/kubelet/config.yaml; then
	sed -i /^shutdownGracePeriod/d /var/lib/kubelet/config.yaml
	printf 'shutdownGracePeriod: %[1]s\nshutdownGracePeriodCriticalPods: %[2]s\n' >>/var/lib/kubelet/config.yaml
	systemctl restart kubelet
fi`, grace, grace/3))
	if err != nil {
		return err
	}
	return Wait(ctx, func(ctx context.Context) error {
		inhibitors, err := n.Run(ctx, "systemd-inhibit --list")
		if err == nil && strings.Contains(inhibitors, "kubelet") != (grace > 0) {
			return fmt.Errorf("with a grace of %s, node %s has these shutdown inhibitors: %s", grace, n.Name, inhibitors)
		}
		return err
	})
}

// Wait is like [host.Wait], but polls less often, to leave CPU for the nodes.
func Wait(ctx context.Context, check func(context.Context) error) error {
	return host.Wait(ctx, func(ctx context.Context) error {
		err := check(ctx)
		if err != nil {
			time.Sleep(500 * time.Millisecond)
		}
		return err
	})
}
