package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/test/bench/standin"
)

const (
	// A stalled reader reads no more than an answer's headers, and gives up after stallFor.
	stallFor = 20 * time.Second
	// A slow reader takes slowRead bytes every tenth of a second.
	slowRead = 8 << 10
)

// slowReaders is clients that each keep asking for one route, and read slowly or not at all.
type slowReaders struct {
	sync.WaitGroup
	answered, refused atomic.Int64
}

// startSlowReaders spreads the readers evenly over every route of both addresses. They run until ctx
// ends. last is the journal's last sequence: each reader of the past asks for another one before it.
func (c ceiling) startSlowReaders(ctx context.Context, ops string, last uint64) *slowReaders {
	readers, api := new(slowReaders), c.controller.url+"/api/v1"
	for i := range c.stalledReaders {
		rollout, past := api+"/rollouts/"+standin.Rollout, "?at="+strconv.FormatUint(last-uint64(i)*last/uint64(10*c.stalledReaders), 10)
		routes := []string{
			api + "/events", api + "/events/stream", api + "/events?type=decision", api + "/events/stream?since=now",
			api + "/rollouts", rollout, rollout + "/nodes", rollout + "/nodes" + past, api + "/nodes/" + standin.NodeName(i%c.ceilingNodes),
			api + "/runs", api + "/runs/" + standin.Rollout + "/latest", api + "/journal", api + "/journal/verify", api + "/journal/backup",
			api + "/openapi.json", c.controller.url + "/", ops + "/metrics", ops + "/healthz", ops + "/readyz",
			// This one never finishes its request.
			c.controller.url,
		}
		// The addresses are well formed.
		target, _ := url.Parse(routes[i%len(routes)])
		stalled := i/len(routes)%2 == 0
		readers.Go(func() {
			for ctx.Err() == nil {
				readers.read(ctx, target, stalled)
				_ = pause(ctx, time.Second)
			}
		})
	}
	return readers
}

// read makes one request. It ignores errors, since rollbook is right to disconnect such a client.
func (r *slowReaders) read(ctx context.Context, target *url.URL, stalled bool) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.Host)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n", target.RequestURI())
	if target.Path != "" {
		_, _ = io.WriteString(conn, "\r\n")
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // That would read the body. The connection is closed instead.
	if err != nil {
		return
	}
	if answer.StatusCode == http.StatusTooManyRequests {
		r.refused.Add(1)
		return
	}
	r.answered.Add(1)
	if stalled {
		_ = pause(ctx, stallFor)
		return
	}
	for err == nil && pause(ctx, time.Second/10) == nil {
		_, err = io.CopyN(io.Discard, answer.Body, slowRead)
	}
}
