package client

import "time"

// Run is one rollout moving to one target.
type Run struct {
	Rollout string `json:"rollout"`
	// Number counts from 1, and goes on across rollouts of one name.
	Number  int       `json:"run"`
	Target  string    `json:"target"`
	Images  []string  `json:"images,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Outcome is Complete, Superseded, Aborted or Deleted. Until the run ends it is empty, and Phase is the rollout's.
	Outcome string `json:"outcome"`
	Phase   string `json:"phase,omitempty"`
	// Seconds is how long it took, or has taken so far.
	Seconds float64 `json:"seconds"`
	// Manager is the field manager that set the target. It is empty if the target is the same as the previous run's.
	Manager string `json:"manager,omitempty"`
	// Controls are what people asked from its start to the next run's, oldest first. A rollback is with the run that it leaves.
	Controls []Control `json:"controls,omitempty"`
	// Failures counts the times that a node failed, and FirstFailures has the first five.
	Failures      int       `json:"failures,omitempty"`
	FirstFailures []Setback `json:"firstFailures,omitempty"`
	// Halts counts the times that the rollout halted.
	Halts    int      `json:"halts,omitempty"`
	LastHalt *Setback `json:"lastHalt,omitempty"`
}

// Setback is a node's failure or, without a node, a halt.
type Setback struct {
	Time    time.Time `json:"time"`
	Node    string    `json:"node,omitempty"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Timeline is a run, with the time that it spent in each phase.
type Timeline struct {
	View
	Run
	// Until is the run's end. For an open run it is the moment asked for, the present, or the end of a stopped journal.
	// No span goes past it.
	Until time.Time `json:"until"`
	// LastMoment is set once the run has ended. It is the last time at which the rollout's status
	// was about this run, and not yet about the next target or its own deletion.
	LastMoment time.Time `json:"lastMoment,omitzero"`
	// Partial is set if retention has dropped the run's beginning.
	Partial bool `json:"partial,omitempty"`
	// Spans are the rollout's own phases. Outages are the times when no rollbook held the Lease.
	Spans   []Span `json:"spans"`
	Outages []Span `json:"outages"`
	// Phases adds up the spans of all nodes, in the order in which a node goes through the phases.
	Phases []PhaseTime `json:"phases"`
	// Waits are the ten longest times that a claimed node stayed on one reason.
	Waits []Wait `json:"waits"`
	// Nodes is ordered by name, and leaves out those that were Current throughout.
	Nodes []NodeTimeline `json:"nodes"`
	// Continue is set if more nodes follow, and asks for them.
	Continue string `json:"continue,omitempty"`
}

// Span is a stretch of time in one phase.
type Span struct {
	Phase string `json:"phase,omitempty"`
	// Reason is the one that lasted longest without a break.
	Reason  string    `json:"reason,omitempty"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds float64   `json:"seconds"`
}

// NodeTimeline is one node's part in a run.
type NodeTimeline struct {
	Name string `json:"name"`
	Zone string `json:"zone,omitempty"`
	// Phase is its last, or empty if it left the rollout.
	Phase    string `json:"phase"`
	Upgraded bool   `json:"upgraded,omitempty"`
	// Started is when its first attempt began, and Ended is when its last one ended.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Spans has none for the phase Current.
	Spans []Span `json:"spans"`
}

// PhaseTime is what one phase took, over the nodes that spent time in it.
type PhaseTime struct {
	Phase         string  `json:"phase"`
	Nodes         int     `json:"nodes"`
	Seconds       float64 `json:"seconds"`
	MedianSeconds float64 `json:"medianSeconds"`
	MaxSeconds    float64 `json:"maxSeconds"`
	// Slowest is the node that took MaxSeconds.
	Slowest string `json:"slowest"`
}

// Wait is a time that one node spent on one reason.
type Wait struct {
	Node    string    `json:"node"`
	Phase   string    `json:"phase"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
}

// Estimate is how long a run has to go if nothing blocks it, based on the nodes that it has finished.
type Estimate struct {
	// Seconds counts from the state's time. It includes SoakSeconds, and no wait for a window, a gate or a person.
	Seconds     float64 `json:"seconds"`
	SoakSeconds float64 `json:"soakSeconds,omitempty"`
	// NodeSeconds is the usual time of a node, taken from Samples nodes.
	NodeSeconds float64 `json:"nodeSeconds"`
	Samples     int     `json:"samples"`
	// Parallel is how many nodes the limits allow at once.
	Parallel int `json:"parallel"`
}
