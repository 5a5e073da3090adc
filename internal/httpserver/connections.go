package httpserver

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// sendBuffer keeps Linux from growing a stalled connection's buffer to 4 MiB, which
	// counts against the container's memory limit. Linux reserves twice this size.
	sendBuffer = 64 << 10
	// requestGrace is how long a client has to send its request before its connection counts as unused.
	requestGrace = time.Second
)

// connections limits the connections of one server. At the limit it closes an old one. If it turned
// the new one away instead, clients that only hold connections open would lock out the kubelet's probes.
type connections struct {
	limit int

	mu   sync.Mutex
	open map[net.Conn]connectionState
}

type connectionState struct {
	// active is set from the end of a request's headers to the end of its answer.
	active bool
	since  time.Time
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, open: map[net.Conn]connectionState{}}
}

// track is the server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, known := c.open[conn]; {
	case state == http.StateNew:
		if len(c.open) >= c.limit {
			c.drop(c.leastUseful())
		}
		if tcp, ok := underlying(conn).(*net.TCPConn); ok {
			// It fails only if the connection is closed.
			_ = tcp.SetWriteBuffer(sendBuffer)
		}
		c.open[conn] = connectionState{since: time.Now()}
	case state == http.StateClosed:
		delete(c.open, conn)
	case known:
		c.open[conn] = connectionState{active: state == http.StateActive, since: time.Now()}
	}
}

// leastUseful returns the connection that has been unused for longest or, if all are in use, the one with the oldest request.
func (c *connections) leastUseful() net.Conn {
	var chosen net.Conn
	var chosenUnused bool
	for conn, state := range c.open {
		unused := !state.active && time.Since(state.since) >= requestGrace
		if chosen == nil || unused && !chosenUnused || unused == chosenUnused && state.since.Before(c.open[chosen].since) {
			chosen, chosenUnused = conn, unused
		}
	}
	return chosen
}

// drop closes a connection without waiting for its client, as the close of a TLS connection would.
func (c *connections) drop(conn net.Conn) {
	delete(c.open, conn)
	conn = underlying(conn)
	if tcp, ok := conn.(*net.TCPConn); ok {
		// Otherwise the kernel would keep what the client has not read.
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

func underlying(conn net.Conn) net.Conn {
	if secured, ok := conn.(*tls.Conn); ok {
		return secured.NetConn()
	}
	return conn
}
