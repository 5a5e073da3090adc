package client

import (
	"context"
	"net/url"
	"strconv"
	"time"
)

// Impact is what one or more runs cost. Its lists and its map are never null.
type Impact struct {
	// Runs are those that the figures cover, by rollout and number.
	Runs []RunID `json:"runs"`
	// Open is set while the figures can still grow: a run has not ended, a node or a replica is not back yet,
	// or an eviction without an answer may still be carried out.
	Open bool `json:"open,omitempty"`
	// Workloads are those that lost a pod to a drain, the longest short first.
	Workloads []WorkloadImpact `json:"workloads"`
	// NodeSeconds is the time that nodes spent under rollbook's cordon for the runs.
	NodeSeconds float64 `json:"nodeSeconds"`
	// DeviceSeconds is the same time for each device of those nodes, by resource name.
	DeviceSeconds map[string]float64 `json:"deviceSeconds"`
	// Shared is the part of those times that other runs count too.
	Shared []SharedImpact `json:"shared,omitempty"`
	// Blockers are the objects that nodes waited for, the longest first.
	Blockers []BlockerImpact `json:"blockers"`
	// Missing has a sentence for each thing that the journal cannot show.
	Missing []string `json:"missing,omitempty"`
	// Summaries are the runs whose figures come from a summary, because retention has dropped their events.
	Summaries []RunSummary `json:"summaries,omitempty"`
}

// RunSummary says when the controller made a run's summary.
type RunSummary struct {
	RunID
	Made time.Time `json:"made"`
}

// RunID names a run.
type RunID struct {
	Rollout string `json:"rollout"`
	Number  int    `json:"run"`
}

// WorkloadImpact is what the drains cost one workload, which is the top owner that its pods' own metadata shows.
// A pod that has no owner is a workload of the kind Pod.
type WorkloadImpact struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Evictions int    `json:"evictions"`
	// SecondsShort is the time in which an evicted replica was not yet back and Ready.
	SecondsShort float64 `json:"secondsShort"`
	// FewestReady is the lowest number of Ready replicas in that time.
	FewestReady int `json:"fewestReady"`
	// NotBack counts the evicted replicas that have no Ready replacement.
	NotBack int `json:"notBack,omitempty"`
}

// SharedImpact is the time in which nodes were also cordoned for other runs, because those shared the drain.
type SharedImpact struct {
	With          []RunID            `json:"with"`
	NodeSeconds   float64            `json:"nodeSeconds"`
	DeviceSeconds map[string]float64 `json:"deviceSeconds"`
}

// BlockerImpact is how long one object, such as a PodDisruptionBudget or a Job, held nodes up, summed over
// those nodes. A rollout's queue of nodes that have not started counts as one node.
type BlockerImpact struct {
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	NodeSeconds float64 `json:"nodeSeconds"`
}

// Impact returns what one run cost. Run 0 is the latest.
func (c *Client) Impact(ctx context.Context, rollout string, run int) (*Impact, error) {
	number := "latest"
	if run != 0 {
		number = strconv.Itoa(run)
	}
	return fetchOne[Impact](ctx, c, "runs/"+segment(rollout)+"/"+number+"/impact", url.Values{"at": {c.at}})
}

// TotalImpact returns what a rollout's runs cost together, or with an empty name those of every rollout. Unless
// since is empty, it leaves out the runs that had ended by then: a sequence number, a time, or a duration ago.
func (c *Client) TotalImpact(ctx context.Context, rollout, since string) (*Impact, error) {
	return fetchOne[Impact](ctx, c, "impact", url.Values{"at": {c.at}, "rollout": {rollout}, "since": {since}})
}
