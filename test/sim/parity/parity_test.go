package parity

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m, "../../../deploy/crd") }

// scenario is a cluster with the DaemonSet gpu/driver, whose image changes once.
type scenario struct {
	name        string
	nodes       int
	image       string
	mode        event.Mode
	maxParallel int
	// controlPlanes is how many nodes are, from the first.
	controlPlanes int
	// cordoned is a node that someone has cordoned beforehand.
	cordoned        string
	upgradeCordoned bool
	// busy is the node that has a Deployment's only pod. With protected, that pod has a PDB that allows no disruption.
	busy      string
	protected bool
	// ends is the rollout's final phase. It is checked so that the two sides cannot agree by both doing nothing.
	ends event.RolloutPhase
}

// outcome is what both sides must agree on.
type outcome struct {
	Phase, Reason string
	Counts        map[string]int
	// Deleted and Evicted count pods by node.
	Deleted, Evicted map[string]int
	// Cordoned and Claimed are the nodes that are left so.
	Cordoned, Claimed []string
	Peak              int
}

var scenarios = []scenario{
	{name: "one at a time", nodes: 3, busy: "n1", ends: event.Complete},
	{name: "two at a time", nodes: 4, maxParallel: 2, ends: event.Complete},
	{name: "replace", nodes: 3, mode: event.Replace, maxParallel: 2, busy: "n2", ends: event.Complete},
	{name: "control plane", nodes: 2, controlPlanes: 2, maxParallel: 2, ends: event.Complete},
	{name: "foreign cordon deferred", nodes: 3, cordoned: "n2", ends: event.Complete},
	{name: "foreign cordon kept", nodes: 3, cordoned: "n2", upgradeCordoned: true, ends: event.Complete},
	{name: "when drained", nodes: 3, mode: event.WhenDrained, cordoned: "n1", busy: "n3", ends: event.RolloutWaiting},
	{name: "budget allows nothing", nodes: 2, busy: "n1", protected: true, ends: event.Stalled},
	{name: "crash loop", nodes: 3, image: "crash", ends: event.Halted},
}

func TestTheModelAndTheLabAgree(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			s.fillDefaults()
			modelled := s.onModel(t)
			require.Equal(t, string(s.ends), modelled.Phase)
			require.Equal(t, modelled, s.onLab(t, modelled), "the model is expected, the lab is actual")
		})
	}
}

func (s *scenario) fillDefaults() {
	if s.image == "" {
		s.image = "v2"
	}
	if s.mode == "" {
		s.mode = event.Drain
	}
	s.maxParallel = max(s.maxParallel, 1)
}

func nodeName(i int) string { return "n" + strconv.Itoa(i+1) }
