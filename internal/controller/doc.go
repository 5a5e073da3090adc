// Package controller is rollbook run. It connects the informers, the engine, the executor and the servers.
//
// A process replays its journal and serves the API at once. Everything else runs only during a
// term, which is one period of holding the Lease. Each term lists the cluster again, so that
// nothing is decided, and no timeout runs, on a view from before an outage.
package controller
