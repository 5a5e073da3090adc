package network

import "fmt"

const (
	// BridgeAddress is the address at which the nodes reach the lab's servers.
	BridgeAddress = "10.77.0.1"
	// PodCIDR contains the pod addresses of all nodes.
	PodCIDR = "10.244.0.0/16"
	// MaxNodes is how many nodes a network can have.
	MaxNodes = 9
)

// NodeIndex is a node's number on a network, from 1 to [MaxNodes]. It determines the node's addresses.
type NodeIndex int

// Address returns the node's IP address.
func (i NodeIndex) Address() string { return fmt.Sprintf("10.77.0.%d", 10+i) }

// PodCIDR returns the address range of the node's pods.
func (i NodeIndex) PodCIDR() string { return fmt.Sprintf("10.244.%d.0/24", i) }

// SetupCommands returns the input for "ip -batch" that configures the node's end of its link.
func (i NodeIndex) SetupCommands() string {
	// Nothing is reachable through the default route, but kube-proxy needs one for Service addresses.
	setup := fmt.Sprintf("link set lo up\nlink set eth0 up\naddress add %s/24 dev eth0\nroute add default via %s\n", i.Address(), BridgeAddress)
	for other := NodeIndex(1); other <= MaxNodes; other++ {
		if other != i {
			setup += fmt.Sprintf("route add %s via %s\n", other.PodCIDR(), other.Address())
		}
	}
	return setup
}

func (i NodeIndex) link() string { return fmt.Sprintf("node%d", i) }

// hardwareAddress returns a MAC address that is the same after a reboot, so that the other nodes'
// ARP caches stay valid.
func hardwareAddress(i NodeIndex) string { return fmt.Sprintf("02:77:00:00:00:%02d", i) }
