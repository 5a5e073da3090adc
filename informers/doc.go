// Package informers lists and watches the cluster, and reports what it sees as facts.
//
// Unlike client-go's informers it keeps no cache. Package slim turns each object into a
// fact as it arrives, and the engine compares that with the state. Lists are paged and
// consistent, because a list from the API server's cache can be older than the journal.
// When a watch cannot be resumed, its kind is reported as not synced and is listed again.
// That includes a watch from a version that the cluster no longer has, because etcd was restored.
package informers
