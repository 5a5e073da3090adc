package event

// Rules numbers the versions of what rollbook promises. A process journals its own, and writes them
// into each claim that it makes, so that neither is held to what only a later release promised.
type Rules int

const (
	// KubeletRules wait for an evicted pod's object and volumes, move rollbook's own pod,
	// verify a Baseline, and keep a node that is down in the counts.
	KubeletRules Rules = 1
	// CurrentRules are this release's.
	CurrentRules = KubeletRules
)
