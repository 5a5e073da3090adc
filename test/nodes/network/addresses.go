package network

import "fmt"

const (
	// BridgeAddress is the lab's own address.
	BridgeAddress = "10.77.0.1"
	// PodCIDR holds the pod addresses of all nodes.
	PodCIDR = "10.244.0.0/16"
	// MaxNodes is how many nodes fit.
	MaxNodes = 9
)

// NodeIndex is a node's place on a network, from 1 to [Seats]. It decides the node's addresses.
type NodeIndex int

// Address is the node's own.
func (s NodeIndex) Address() string { return fmt.Sprintf("10.77.0.%d", 10+s) }

// PodCIDR is the range of the node's pods.
func (s NodeIndex) PodCIDR() string { return fmt.Sprintf("10.244.%d.0/24", s) }

// SetupCommands is the input of "ip -batch" that brings the node's end of its link up.
func (s NodeIndex) SetupCommands() string {
	// The default route leads nowhere. kube-proxy needs one for the addresses of Services.
	setup := fmt.Sprintf("link set lo up\nlink set eth0 up\naddress add %s/24 dev eth0\nroute add default via %s\n", s.Address(), BridgeAddress)
	for other := NodeIndex(1); other <= MaxNodes; other++ {
		if other != s {
			setup += fmt.Sprintf("route add %s via %s\n", other.PodCIDR(), other.Address())
		}
	}
	return setup
}

func (s NodeIndex) link() string { return fmt.Sprintf("node%d", s) }

// hardwareAddress outlasts a reboot, so that the neighbours' ARP caches stay right.
func hardwareAddress(s NodeIndex) string { return fmt.Sprintf("02:77:00:00:00:%02d", s) }
