package kubelet

import (
	"fmt"
	"slices"
)

// Scenario is the life of one pod, which has no controller and is bound to its node from the start.
type Scenario struct {
	Name  string
	Pod   Pod
	Steps []Step
	// Never lists changes that must not be observed. Other changes that no step expects are ignored.
	Never []Observation
}

// Step is an action, and what must be observed before the next one is taken.
type Step struct {
	Do   Action
	Want []Observation
}

// Pod is a kind of pod.
type Pod string

// The kinds of pod.
const (
	// Healthy is Ready until it gets SIGTERM. It then exits after a moment, with a non-zero code.
	Healthy Pod = "Healthy"
	// ExitsZero is like Healthy, but exits with 0.
	ExitsZero Pod = "Tidy"
	Crashing  Pod = "Crashing"
	// MissingImage names an image that the registry lacks, and InvalidImage one that no registry can have.
	MissingImage Pod = "MissingImage"
	InvalidImage Pod = "InvalidImage"
	// TooLarge asks for more CPU than the node has.
	TooLarge Pod = "TooLarge"
	// WithVolume has a PVC bound to a CSI volume. The pod need not start: a kubelet reports the volume in
	// use before mounting it.
	WithVolume Pod = "WithVolume"
	// PullPod is the pod with which rollbook pulls a Healthy pod's image.
	PullPod Pod = "PullPod"
)

// Action is something that is done to the pod or its node.
type Action string

// The actions.
const (
	Create Action = "Create"
	Evict  Action = "Evict"
	// HardReboot gives the kubelet no warning, and is over before Kubernetes notices that the node is unreachable.
	HardReboot Action = "HardReboot"
	// ShutDown is graceful, and leaves the node off.
	ShutDown Action = "ShutDown"
	PowerOn  Action = "PowerOn"
)

func step(do Action, want ...Observation) Step { return Step{do, want} }

// Scenarios describe the behaviour of real kubelets.
var Scenarios = []Scenario{
	{Name: "an evicted pod ends before it goes", Pod: Healthy, Steps: []Step{
		step(Create, PodReady),
		step(Evict, PodTerminating, PodEnded, PodGone),
	}},
	// The pod's object is usually gone before the volume is released too. That is not required here, because it
	// depends on when the node next reports its status.
	{Name: "a volume outlasts its pod", Pod: WithVolume, Steps: []Step{
		step(Create, VolumeInUse),
		step(Evict, PodTerminating, PodEnded, VolumeReleased),
	}},
	{Name: "a graceful shutdown ends the pod and keeps its object", Pod: Healthy, Never: []Observation{StaleReady, PodGone}, Steps: []Step{
		step(Create, PodReady),
		step(ShutDown, NodeNotReady, PodEnded, Terminated),
		step(PowerOn, NewBoot, NodeReady),
	}},
	{Name: "a pod that exits with 0 in a shutdown gets no reason", Pod: ExitsZero, Never: []Observation{Terminated, StaleReady, PodGone}, Steps: []Step{
		step(Create, PodReady),
		step(ShutDown, NodeNotReady, PodEnded),
		step(PowerOn, NewBoot, NodeReady),
	}},
	{Name: "Ready is stale after a hard reboot", Pod: Healthy, Never: []Observation{PodEnded, PodGone}, Steps: []Step{
		step(Create, PodReady),
		step(HardReboot, StaleReady, RestartsGrew, PodReady),
	}},
	{Name: "restarts only grow", Pod: Crashing, Never: []Observation{RestartsFell, PodEnded}, Steps: []Step{
		step(Create, RestartsGrew),
		step(HardReboot, NewBoot, RestartsGrew),
	}},
	{Name: "a pod that does not fit is refused", Pod: TooLarge, Never: []Observation{PodReady, PodGone}, Steps: []Step{
		step(Create, PodEnded, OutOfCPU),
	}},
	{Name: "a missing image is pulled again", Pod: MissingImage, Never: []Observation{PodReady, PodEnded, RestartsGrew}, Steps: []Step{
		step(Create, ErrImagePull, ImagePullBackOff),
	}},
	{Name: "an invalid image is never pulled", Pod: InvalidImage, Never: []Observation{PodReady, PodEnded, ErrImagePull}, Steps: []Step{
		step(Create, InvalidImageName),
	}},
	{Name: "a pull pod ends and is never Ready", Pod: PullPod, Never: []Observation{PodReady, RestartsGrew, ErrImagePull, PodGone}, Steps: []Step{
		step(Create, PodEnded),
	}},
}

// Check returns an error unless the states show what the scenario expects. The first state is from before the first step.
func (s Scenario) Check(states []State) error { return s.checkSteps(len(s.Steps), states) }

// checkSteps checks the first count steps. A kubelet keeps restarting containers and pulling images, so
// consecutive repeats count once, and changes after the last expected one matter only if they are in Never.
func (s Scenario) checkSteps(count int, states []State) error {
	all, want := Observe(states), wanted(s.Steps[:count])
	if i := slices.IndexFunc(all, func(o Observation) bool { return slices.Contains(s.Never, o) }); i >= 0 {
		return fmt.Errorf("%s must never be observed, but is in %v", all[i], all)
	}
	expected := wanted(s.Steps)
	got := slices.Compact(slices.DeleteFunc(slices.Clone(all), func(o Observation) bool { return !slices.Contains(expected, o) }))
	if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
		return fmt.Errorf("want %v, but observed %v, out of %v", want, got, all)
	}
	return nil
}

func wanted(steps []Step) []Observation {
	var want []Observation
	for _, step := range steps {
		want = append(want, step.Want...)
	}
	return want
}
