package client

import (
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
)

// View says which state an answer was read from.
type View struct {
	// Sequence and Time are those of the last event in the state.
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time,omitzero"`
	// At is the moment that was asked for, if that was not the present.
	At time.Time `json:"at,omitzero"`
	// Synced is false while the state may be behind the cluster. Warning then says why.
	Synced  bool   `json:"synced"`
	Warning string `json:"warning,omitempty"`
}

// List is a page of items, ordered by name.
type List[T any] struct {
	View
	Items []T `json:"items"`
	// Continue is set if more items follow, and asks for them.
	Continue string `json:"continue,omitempty"`
}

// Rollout is where a rollout stands. Its size does not grow with the cluster.
type Rollout struct {
	Name   string `json:"name"`
	Phase  string `json:"phase"`
	Reason string `json:"reason"`
	// Message is Cause and Remedy together. Remedy is empty if there is nothing to do but wait.
	Message string `json:"message"`
	Cause   string `json:"cause,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Chain is what the rollout waits for, what that waits for, and so on. Its last link is the root cause.
	// It is empty if the rollout waits for nothing.
	Chain []Link `json:"chain,omitempty"`
	// Since is when the rollout entered its phase.
	Since time.Time `json:"since,omitzero"`
	// Run is the latest run, or 0 if there has been nothing to do yet.
	Run int `json:"run"`
	// Target is the revision's hash if there is one DaemonSet, else a digest of them all.
	Target     string      `json:"target"`
	DaemonSets []DaemonSet `json:"daemonSets,omitempty"`
	// Wave is the present wave, until the last of spec.waves is over.
	Wave string `json:"wave,omitempty"`
	// LastControl is the last thing that a person asked of the rollout.
	LastControl *Control `json:"lastControl,omitempty"`
	// Estimate is set while a run has nodes left, once it has finished one.
	Estimate *Estimate `json:"estimate,omitempty"`
	// Nodes is the number of selected nodes, and Counts how many are in each phase.
	Nodes  int            `json:"nodes"`
	Counts map[string]int `json:"counts"`
	// Failed, Blocked and InFlight have up to ten nodes each, and no node twice. Held nodes are among the Blocked.
	// Unlisted counts the nodes that did not fit.
	Failed   []Node `json:"failed,omitempty"`
	Blocked  []Node `json:"blocked,omitempty"`
	InFlight []Node `json:"inFlight,omitempty"`
	Unlisted int    `json:"unlisted,omitempty"`
	// Warning is the same as View.Warning. It is set only when a single rollout is requested.
	Warning string `json:"warning,omitempty"`
}

// Link is one thing in a chain of waits.
type Link struct {
	// Kind is a Kubernetes kind, or Volume, or a part of a rollout's spec: Gate, Hook, Wave, Window or Limit.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Reason is the reason code that leads to the thing or, for a node or a rollout, its own.
	Reason string `json:"reason,omitempty"`
	// Text says in a few words how the thing stands.
	Text string `json:"text,omitempty"`
}

// Control is something that a person asked of a rollout.
type Control struct {
	// Action is pause, resume, promote, abort, rollback or retry.
	Action string `json:"action"`
	// Target and Wave are those that the request named. Ignored is set if the rollout had no such target or wave.
	Target  string `json:"target,omitempty"`
	Wave    string `json:"wave,omitempty"`
	Ignored bool   `json:"ignored,omitempty"`
	// Manager is the field manager that made the change.
	Manager string `json:"manager,omitempty"`
	// ClaimedBy is the name that the caller gave. Nothing has checked it.
	ClaimedBy string `json:"claimedBy,omitempty"`
	// Reason is why the caller asked, in their own words.
	Reason string `json:"reason,omitempty"`
	// Time is when rollbook saw the request.
	Time time.Time `json:"time"`
}

// DaemonSet is one DaemonSet's part of a target.
type DaemonSet struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID and Generation say which state of the DaemonSet was seen.
	UID        string `json:"uid"`
	Generation int64  `json:"generation"`
	// Revision is the controller-revision-hash of its up-to-date pods.
	Revision string   `json:"revision,omitempty"`
	Images   []string `json:"images,omitempty"`
}

// Node is where a node stands in one rollout.
type Node struct {
	Name string `json:"name"`
	// Zone is the node's topology.kubernetes.io/zone, or else its value for the rollout's first topology key.
	Zone   string `json:"zone,omitempty"`
	Phase  string `json:"phase"`
	Reason string `json:"reason"`
	// Message is Cause and Remedy together. Remedy is empty if there is nothing to do but wait.
	Message string `json:"message"`
	Cause   string `json:"cause,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Since is when the node entered its phase.
	Since time.Time `json:"since,omitzero"`
	// Blocked is set on a node that is Deferred or Held, or that is waiting for something
	// other than its turn or the normal progress of its upgrade.
	Blocked bool `json:"blocked,omitempty"`
}

// EventQuery picks events. The zero value picks all, from the oldest.
type EventQuery struct {
	Node    string
	Rollout string
	// Type lists classes or types with commas between them, such as "decision,result.evict".
	Type string
	// Since is a sequence number, a time, or a duration before now.
	Since string
	// Limit is the most events in a page. 0 is the server's maximum.
	Limit int
	// Continue is the token from the previous page.
	Continue string
}

// EventPage is a stretch of the journal, oldest first.
type EventPage struct {
	Items []cloudevent.Event
	// Continue asks for what comes after this page. It is set on the last page
	// too, where it serves to poll for new events.
	Continue string
	// More is set if the journal had more events when the page ended.
	More bool
}

// Journal describes a journal as of its last durable write.
type Journal struct {
	ID     string `json:"id"`
	Format int    `json:"format"`
	// Cluster identifies the cluster that the journal belongs to.
	Cluster string `json:"cluster,omitempty"`
	// First and Last are the sequences that can be read. With none, First is Last+1.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// FirstTime and LastTime are the times of those events.
	FirstTime time.Time `json:"firstTime,omitzero"`
	LastTime  time.Time `json:"lastTime,omitzero"`
	// Head is the end of the hash chain, a SHA-256 in hex.
	Head string `json:"head"`
	// Size is in bytes.
	Size     int64 `json:"size"`
	Segments int   `json:"segments"`
}

// Problem is an error from the server, in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// Error returns the detail, which names the cause and the next step.
func (p *Problem) Error() string { return p.Detail }
