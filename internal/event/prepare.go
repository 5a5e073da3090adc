package event

import (
	"strings"
	"time"
)

// Prepare is spec.prepare: what must succeed on a node before it is claimed.
type Prepare struct {
	Images bool `cbor:"1,keyasint,omitzero" json:"images,omitzero"`
	// Job is the hash of the Job's pod template, or empty.
	Job     string        `cbor:"2,keyasint,omitzero" json:"job,omitzero"`
	Timeout time.Duration `cbor:"3,keyasint,omitzero" json:"timeout,omitzero"`
}

// PrepareJob returns the hash of prepare.job, or nothing.
func (s *Spec) PrepareJob() string {
	if s.Prepare == nil {
		return ""
	}
	return s.Prepare.Job
}

// PrepareStage is how far a node's preparation has got. It is empty before it has begun.
type PrepareStage string

// A node is Pulled only if its Job has yet to be allowed to run.
const (
	Pulling    PrepareStage = "Pulling"
	Pulled     PrepareStage = "Pulled"
	RunningJob PrepareStage = "RunningJob"
	Prepared   PrepareStage = "Prepared"
)

// Preparation is what a node's row remembers of spec.prepare. If it is lost, the node is prepared again.
type Preparation struct {
	// Digest stands for the target and the spec.prepare that it is for.
	Digest string       `cbor:"1,keyasint,omitzero" json:"digest,omitzero"`
	Stage  PrepareStage `cbor:"2,keyasint,omitzero" json:"stage,omitzero"`
	// At is when the stage began.
	At Steady `cbor:"3,keyasint,omitzero" json:"at,omitzero"`
	// Task is the Job in stage RunningJob. In stage Pulling it has only an ID, from which the pods get their names.
	Task NodeTask `cbor:"4,keyasint,omitzero" json:"task,omitzero"`
	// Pulls is a hash of the names of the DaemonSets whose images the node gets. It changes when a DaemonSet starts or stops selecting the node.
	Pulls ID `cbor:"5,keyasint,omitzero" json:"pulls,omitzero"`
}

// PullRequest says whose images a pull pod gets.
type PullRequest struct {
	// DaemonSet is empty if the images are those of the rollout's nodeVersion.job.
	DaemonSet Ref `cbor:"1,keyasint,omitzero" json:"daemonSet,omitzero"`
	// Template is the digest that the DaemonSet's template, or the Job's, must still have.
	Template string `cbor:"2,keyasint,omitzero" json:"template,omitzero"`
	// Version is the node version, which the Job's images may name.
	Version string `cbor:"3,keyasint,omitzero" json:"version,omitzero"`
}

// A pull pod has a NodeRollout as its controller, and a name with this prefix.
const (
	PullPodController = "NodeRollout"
	PullPodPrefix     = "rollbook-pull-"
)

// IsPullPod reports whether rollbook made the pod to have a kubelet pull its images.
func (p *Pod) IsPullPod() bool {
	return p.Controller == PullPodController && strings.HasPrefix(p.Name, PullPodPrefix)
}
