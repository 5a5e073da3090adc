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

// PodState is the part of a pod's status that the scenarios look at.
type PodState struct {
	Exists, Terminating, Ready bool
	// Ended is set in the phases Succeeded and Failed.
	Ended    bool
	Restarts int
	// Reason is status.reason or, if that is empty, the container's waiting reason.
	Reason string
}

// Observation is a change from one [State] to the next.
type Observation string

// The changes that a scenario can expect.
const (
	NodeNotReady Observation = "NodeNotReady"
	NewBoot      Observation = "NewBoot"
	// StaleReady means that the node has a new boot ID while the pod's status still says Ready
	// from before the reboot.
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

// These are observed when [PodState.Reason] changes to the same string.
const (
	Terminated       Observation = "Terminated"
	OutOfCPU         Observation = "OutOfcpu"
	ErrImagePull     Observation = "ErrImagePull"
	ImagePullBackOff Observation = "ImagePullBackOff"
	InvalidImageName Observation = "InvalidImageName"
)

// changes returns the differences between two states. Changes made by a single write are reported in the
// order of the list below.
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
