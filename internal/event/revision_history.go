package event

// RevisionHistory is which of a DaemonSet's revisions a rollout's nodes have run. Both lists hold
// hashes, the latest first, and no hash is in both. It is for rollbook rollback: no decision reads it.
type RevisionHistory struct {
	DaemonSet UID `cbor:"1,keyasint,omitzero" json:"daemonSet,omitzero"`
	// Good are those that the fleet has run.
	Good []string `cbor:"2,keyasint,omitzero" json:"good,omitzero"`
	// Failed are those whose run or whose pods have failed, and that have not become good since.
	Failed []string `cbor:"3,keyasint,omitzero" json:"failed,omitzero"`
}

// MaxRevisions limits each list of a RevisionHistory. It is the default of a DaemonSet's revisionHistoryLimit.
const MaxRevisions = 10

// RevisionHistories has one entry for each DaemonSet of a rollout.
type RevisionHistories []RevisionHistory

// Of returns a DaemonSet's entry, which is empty if there is none.
func (all RevisionHistories) Of(daemonSet UID) (h RevisionHistory, found bool) {
	for _, h := range all {
		if h.DaemonSet == daemonSet {
			return h, true
		}
	}
	return RevisionHistory{DaemonSet: daemonSet}, false
}
