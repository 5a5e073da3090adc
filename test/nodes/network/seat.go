package network

import "fmt"

const (
	// Hub is the lab's own address.
	Hub = "10.77.0.1"
	// Pods holds the pod addresses of all nodes.
	Pods = "10.244.0.0/16"
	// Seats is how many nodes fit.
	Seats = 9
)

// Seat is a node's place on a network, from 1 to [Seats]. It decides the node's addresses.
type Seat int

// Address is the node's own.
func (s Seat) Address() string { return fmt.Sprintf("10.77.0.%d", 10+s) }

// Pods is the range of the node's pods.
func (s Seat) Pods() string { return fmt.Sprintf("10.244.%d.0/24", s) }

// Setup is the input of "ip -batch" that brings the node's end of its link up.
func (s Seat) Setup() string {
	// The default route leads nowhere. kube-proxy needs one for the addresses of Services.
	setup := fmt.Sprintf("link set lo up\nlink set eth0 up\naddress add %s/24 dev eth0\nroute add default via %s\n", s.Address(), Hub)
	for other := Seat(1); other <= Seats; other++ {
		if other != s {
			setup += fmt.Sprintf("route add %s via %s\n", other.Pods(), other.Address())
		}
	}
	return setup
}

func (s Seat) link() string { return fmt.Sprintf("node%d", s) }

// hardwareAddress outlasts a reboot, so that the neighbours' ARP caches stay right.
func hardwareAddress(s Seat) string { return fmt.Sprintf("02:77:00:00:00:%02d", s) }
