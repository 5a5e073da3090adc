package httpserver

import (
	"net/http"
	"syscall"
	"time"
)

// The most connections to the API's address, and to that of the probes and metrics.
const (
	APIConnections = 1024
	OpsConnections = 256
)

// New returns a server that keeps at most maxConnections open. It takes no more than a quarter of
// the process's file descriptors, so that the journal can always open its next file.
func New(handler http.Handler, maxConnections uint64) *http.Server {
	var files syscall.Rlimit
	// It fails only for an unknown resource.
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	open := newConnections(int(min(maxConnections, files.Cur/4)))
	// With HTTP/2, one connection could carry hundreds of stalled requests. A write deadline
	// would not free their memory either, because it does not interrupt a blocked connection.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler: handler, Protocols: &protocols, ConnState: open.track, MaxHeaderBytes: 64 << 10,
		// ReadTimeout covers a body too, which the server reads before it answers. A handler
		// that sends more than a little extends WriteTimeout as long as its client keeps reading.
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
}
