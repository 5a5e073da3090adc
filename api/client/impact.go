package client

// Impact is what one or more runs cost.
type Impact struct {
	// Workloads are those that lost a pod to a drain, the longest short first.
	Workloads []WorkloadImpact `json:"workloads"`
	// NodeSeconds is the time that nodes spent out of service for the runs.
	NodeSeconds float64 `json:"nodeSeconds"`
	// DeviceSeconds is the same time for each device of those nodes, by resource name.
	DeviceSeconds map[string]float64 `json:"deviceSeconds"`
	// Blockers are the objects that nodes waited for, the longest first.
	Blockers []BlockerImpact `json:"blockers"`
	// Missing has a sentence for each thing that the journal cannot show.
	Missing []string `json:"missing,omitempty"`
}

// WorkloadImpact is what the drains cost one workload, which is the top owner that its pods' own metadata shows.
type WorkloadImpact struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Evictions int    `json:"evictions"`
	// SecondsShort is the time in which an evicted replica was not yet back and Ready.
	SecondsShort float64 `json:"secondsShort"`
	// FewestReady is the lowest number of Ready replicas in that time.
	FewestReady int `json:"fewestReady"`
}

// BlockerImpact is how long one object, such as a PodDisruptionBudget or a Job, held nodes up.
type BlockerImpact struct {
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	NodeSeconds float64 `json:"nodeSeconds"`
}
