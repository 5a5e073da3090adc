package kubelet

// State is a scenario's node and pod at one moment.
type State struct {
	NodeReady bool
	BootID    string
	// VolumeInUse is set while the node lists the pod's volume.
	VolumeInUse bool
	// Pod is the zero value while there is no pod.
	Pod PodState
}

// PodState is what the API server has of a pod.
type PodState struct {
	Exists, Terminating, Ready bool
	// Ended is the phase Succeeded or Failed.
	Ended    bool
	Restarts int
	// Reason is the pod's own or, if it has none, why its container waits.
	Reason string
}

// Observation is a change from one [State] to the next.
type Observation string

// The changes that a scenario can expect.
const (
	NodeNotReady Observation = "NodeNotReady"
	NewBoot      Observation = "NewBoot"
	// StaleReady is a new boot ID while the pod is still Ready from the boot before.
	StaleReady     Observation = "StaleReady"
	NodeReady      Observation = "NodeReady"
	VolumeInUse    Observation = "VolumeInUse"
	PodTerminating Observation = "PodTerminating"
	PodNotReady    Observation = "PodNotReady"
	RestartsGrew   Observation = "RestartsGrew"
	RestartsFell   Observation = "RestartsFell"
	PodReady       Observation = "PodReady"
	PodEnded       Observation = "PodEnded"
	PodGone        Observation = "PodGone"
	VolumeReleased Observation = "VolumeReleased"
)

// These are the pod's new [PodState.Reason], as a kubelet spells it.
const (
	Terminated       Observation = "Terminated"
	OutOfCPU         Observation = "OutOfcpu"
	ErrImagePull     Observation = "ErrImagePull"
	ImagePullBackOff Observation = "ImagePullBackOff"
	InvalidImageName Observation = "InvalidImageName"
)

// changes returns what differs between two states. What one write changes comes in the order of this list.
func changes(from, to State) []Observation {
	was, is := from.Pod, to.Pod
	var seen []Observation
	for _, change := range []struct {
		Observation
		happened bool
	}{
		{NodeNotReady, from.NodeReady && !to.NodeReady},
		{NewBoot, from.BootID != to.BootID},
		{StaleReady, from.BootID != to.BootID && was.Ready && is.Ready},
		{NodeReady, !from.NodeReady && to.NodeReady},
		{VolumeInUse, !from.VolumeInUse && to.VolumeInUse},
		{PodTerminating, !was.Terminating && is.Terminating},
		{PodNotReady, is.Exists && was.Ready && !is.Ready},
		{RestartsGrew, is.Restarts > was.Restarts},
		{RestartsFell, is.Exists && is.Restarts < was.Restarts},
		{PodReady, !was.Ready && is.Ready},
		{PodEnded, !was.Ended && is.Ended},
		{Observation(is.Reason), is.Reason != "" && is.Reason != was.Reason},
		{PodGone, was.Exists && !is.Exists},
		{VolumeReleased, from.VolumeInUse && !to.VolumeInUse},
	} {
		if change.happened {
			seen = append(seen, change.Observation)
		}
	}
	return seen
}

// Observe returns every change in a series of states.
func Observe(states []State) []Observation {
	var seen []Observation
	for i := 1; i < len(states); i++ {
		seen = append(seen, changes(states[i-1], states[i])...)
	}
	return seen
}
