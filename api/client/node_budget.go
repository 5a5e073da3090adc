package client

import "time"

// NodeBudget is how much of a NodeBudget is used. Its size does not grow with the cluster.
type NodeBudget struct {
	Name string `json:"name"`
	// Reason is HasRoom, UsedUp, Frozen, NoNodes or Invalid.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Nodes is the number of selected nodes, and Unavailable how many of them are claimed, cordoned or NotReady.
	Nodes       int `json:"nodes"`
	Unavailable int `json:"unavailable"`
	// MaxUnavailable is the limit for all the selected nodes, as a number of nodes. It is nil if there is none.
	MaxUnavailable *int `json:"maxUnavailable,omitempty"`
	// Allowed is how many more that limit allows. It is 0 during a freeze. The limits for each domain apply besides.
	Allowed int `json:"allowed"`
	// UnavailableNodes lists up to 100 of the unavailable nodes.
	UnavailableNodes []UnavailableNode `json:"unavailableNodes,omitempty"`
	// FullDomains lists up to 100 of the domains that have no room. UnlistedDomains counts the rest.
	FullDomains     []Domain `json:"fullDomains,omitempty"`
	UnlistedDomains int      `json:"unlistedDomains,omitempty"`
	// FrozenUntil is set during a freeze. Freezes are those that have not ended, by their beginning.
	FrozenUntil time.Time `json:"frozenUntil,omitzero"`
	Freezes     []Freeze  `json:"freezes,omitempty"`
	// Waiting names the rollouts whose next node waits for this budget.
	Waiting []string `json:"waiting,omitempty"`
	// Warning is the same as View.Warning. It is set only when a single budget is requested.
	Warning string `json:"warning,omitempty"`
}

// UnavailableNode is a node that a NodeBudget counts as unavailable.
type UnavailableNode struct {
	Name string `json:"name"`
	// Cause is the first of Held, Failed, Claimed, NotReady and Cordoned that is true of the node.
	Cause string `json:"cause"`
	// Rollouts are those that have claimed it, including deleted ones.
	Rollouts []string `json:"rollouts,omitempty"`
}

// Domain is the selected nodes that have the same value for a label in a NodeBudget's topology.
type Domain struct {
	Key string `json:"key"`
	// Value is empty for the nodes that lack the label.
	Value          string `json:"value"`
	Nodes          int    `json:"nodes"`
	Unavailable    int    `json:"unavailable"`
	MaxUnavailable int    `json:"maxUnavailable"`
}

// Freeze is a change freeze.
type Freeze struct {
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason,omitempty"`
}
