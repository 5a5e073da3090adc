// Package check tests a simulation against rollbook's promises.
//
// It shares no logic with the planner or the guards. It keeps two copies of the cluster, with code of its own: the actual
// state, and what rollbook has observed. rollbook cannot know what someone else did before a watch reports it, so each decision
// is checked against the observed state. rollbook does know its own requests, so those count from the moment that they could
// take effect. Each write is also checked against the actual state when it lands, which means when the API server applies it,
// however late that is.
//
// Each promise has a file. The checker relies on two conventions of package model: selectors use only In, and a revision's hash
// begins with its template's digest.
package check
