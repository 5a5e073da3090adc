package client

import (
	"context"
	"net/url"
	"time"
)

// PodDetail is what the journal knows of the pods that have had one name.
type PodDetail struct {
	View
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Pods has the latest five, newest first. Unlisted counts the earlier ones.
	Pods     []Pod `json:"pods"`
	Unlisted int   `json:"unlisted,omitempty"`
}

// Pod is one pod, and what rollbook did to it.
type Pod struct {
	UID  string `json:"uid"`
	Node string `json:"node,omitempty"`
	// OwnerKind and OwnerName are its workload, as in WorkloadImpact.
	OwnerKind string `json:"ownerKind"`
	OwnerName string `json:"ownerName"`
	// State is Ready, NotReady, Finished, Terminating or Gone.
	State string `json:"state"`
	// Message says whether rollbook removed it.
	Message string `json:"message"`
	// Left is when it was first seen to be terminating or gone.
	Left time.Time `json:"left,omitzero"`
	// Removal is set if rollbook evicted or deleted it.
	Removal *Removal `json:"removal,omitempty"`
	// Waits are the last ten times that it held its node up, oldest first.
	Waits []Wait `json:"waits"`
	// Blocks are the nodes that wait for it now.
	Blocks []BlockedNode `json:"blocks"`
}

// Removal is an eviction or a deletion by rollbook.
type Removal struct {
	// Action is Evict or Delete.
	Action  string    `json:"action"`
	Time    time.Time `json:"time"`
	Rollout string    `json:"rollout"`
	Run     int       `json:"run"`
	// Target and Images are the run's. For a hold, Hold has the reason or the requests in their place.
	Target string   `json:"target,omitempty"`
	Images []string `json:"images,omitempty"`
	Hold   string   `json:"hold,omitempty"`
	// Unanswered is set if the answer to the request was lost, and the pod then left.
	Unanswered bool `json:"unanswered,omitempty"`
	// Replacement is the pod that took its place, if there is one.
	Replacement *Replacement `json:"replacement,omitempty"`
}

// Replacement is a pod that was created in the place of another.
type Replacement struct {
	Name string `json:"name"`
	// Node is empty while it has none.
	Node string `json:"node,omitempty"`
	// Ready is when it was first Ready. Until then, Problem may say what keeps it.
	Ready   time.Time `json:"ready,omitzero"`
	Problem string    `json:"problem,omitempty"`
}

// BlockedNode is a node that waits in one rollout, as in NodeInRollout.
type BlockedNode struct {
	Node    string    `json:"node"`
	Rollout string    `json:"rollout"`
	Reason  string    `json:"reason"`
	Cause   string    `json:"cause"`
	Remedy  string    `json:"remedy,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// Pod returns what happened to the pods of this name, also if they are long gone.
func (c *Client) Pod(ctx context.Context, namespace, name string) (*PodDetail, error) {
	return fetchOne[PodDetail](ctx, c, "pods/"+segment(namespace)+"/"+segment(name), url.Values{"at": {c.at}})
}
