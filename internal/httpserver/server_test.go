package httpserver

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAtTheLimitAnUnusedConnectionGoesBeforeTheOldestRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newConnections(3)
		connect := func(states ...http.ConnState) net.Conn {
			conn, _ := net.Pipe()
			c.track(conn, http.StateNew)
			for _, state := range states {
				c.track(conn, state)
			}
			time.Sleep(time.Millisecond)
			return conn
		}
		closed := func(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) != nil }
		download, idle, silent := connect(http.StateActive), connect(http.StateActive, http.StateIdle), connect()
		time.Sleep(requestGrace)

		first := connect()
		assert.True(t, closed(idle))
		assert.False(t, closed(silent))
		connect()
		assert.True(t, closed(silent))
		assert.False(t, closed(download))
		connect()
		assert.True(t, closed(download))
		assert.False(t, closed(first), "it has had no time to send its request")

		c.track(download, http.StateIdle)
		assert.Len(t, c.open, 3)
		c.track(first, http.StateClosed)
		assert.Len(t, c.open, 2)
	})
}

func TestClientsThatNeverFinishTheirHeadersLockNobodyOut(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config = New(http.NotFoundHandler(), 4)
	server.Start()
	defer server.Close()
	send := func(text string) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, text)
		require.NoError(t, err)
		return conn
	}
	for range 50 {
		send("GET / HTTP/1.1\r\n")
	}
	status, err := bufio.NewReader(send("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "404")
}

func TestAClientThatOffersHTTP2GetsHTTP1(t *testing.T) {
	// This one supplies a certificate, and a client that trusts it and offers HTTP/2.
	other := httptest.NewUnstartedServer(nil)
	other.EnableHTTP2 = true
	other.StartTLS()
	defer other.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := New(http.NotFoundHandler(), 4)
	server.TLSConfig = other.TLS.Clone()
	go func() { _ = server.ServeTLS(listener, "", "") }()
	defer func() { _ = server.Close() }()

	answer, err := other.Client().Get("https://" + listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	assert.Equal(t, "HTTP/1.1", answer.Proto)
}
