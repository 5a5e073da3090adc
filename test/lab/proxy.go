package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy sits between a client and the API server, and injects network faults. It passes the
// client's credentials on.
type Proxy struct {
	lab      *Lab
	address  string
	server   *http.Server
	upstream *http.Transport
	// ctx is cancelled when the proxy is closed, which cancels every request.
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	faults   Faults
	random   *rand.Rand
	injected map[Fault]int
	// inFlight counts the requests, other than watches, that may still reach the API server.
	inFlight int
	// Cancelling watches cuts the open watches.
	watches    context.Context
	cutWatches context.CancelFunc
	// Cancelling connections closes the clients' connections.
	connections context.Context
	disconnect  context.CancelFunc
}

// StartProxy starts a proxy that injects no faults until [Proxy.Set] is called. The same seed gives the same
// faults to the same sequence of requests. Reset and Stop close it.
func (l *Lab) StartProxy(seed uint64) (*Proxy, error) {
	certificate, err := tls.X509KeyPair(l.credentials.certificate, l.credentials.key)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(l.Config(Admin))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		lab:      l,
		address:  listener.Addr().String(),
		upstream: &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DisableCompression: true},
		random:   rand.New(rand.NewPCG(seed, 0)),
		injected: map[Fault]int{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.watches, p.cutWatches = context.WithCancel(p.ctx)
	p.connections, p.disconnect = context.WithCancel(p.ctx)
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, GetConfigForClient: p.closeOnDisconnect},
		ReadHeaderTimeout: time.Minute,
		// Tests kill clients on purpose, and the server would log an error for each.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }()
	for _, user := range users {
		if err := l.credentials.writeKubeconfig(p.Kubeconfig(user), p.address, user); err != nil {
			p.Close()
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.proxies = append(l.proxies, p)
	return p, nil
}

// Kubeconfig returns the path of a kubeconfig that sends the user through the proxy.
func (p *Proxy) Kubeconfig(user User) string {
	_, port, _ := net.SplitHostPort(p.address)
	return p.lab.path(fmt.Sprintf("%s-proxy-%s.kubeconfig", user.short(), port))
}

// Config is like [Lab.Config], through the proxy.
func (p *Proxy) Config(user User) *rest.Config {
	config := p.lab.Config(user)
	config.Host = "https://" + p.address
	return config
}

// Set replaces the faults, for requests that arrive from now on.
func (p *Proxy) Set(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
}

// CutWatches breaks every watch that is open.
func (p *Proxy) CutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutWatches()
	p.watches, p.cutWatches = context.WithCancel(p.ctx)
}

// Disconnect closes every connection, and each new one as soon as it is accepted,
// until reconnect is called. A load balancer with no API server behind it does that.
func (p *Proxy) Disconnect() (reconnect func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnect()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.connections, p.disconnect = context.WithCancel(p.ctx)
	}
}

// closeOnDisconnect runs after the TLS ClientHello has been read, so that a rejected client always gets
// the same error: EOF.
func (p *Proxy) closeOnDisconnect(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connections.Err() != nil {
		return nil, errors.Join(net.ErrClosed, hello.Conn.Close())
	}
	context.AfterFunc(p.connections, func() { _ = hello.Conn.Close() })
	return p.server.TLSConfig, nil
}

// Injected returns how many times the fault has been injected.
func (p *Proxy) Injected(fault Fault) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.injected[fault]
}

// WaitIdle waits until no request, other than a watch, is delayed or in flight.
func (p *Proxy) WaitIdle(ctx context.Context) error {
	return Wait(ctx, func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.inFlight > 0 {
			return fmt.Errorf("%d requests are still in the proxy", p.inFlight)
		}
		return nil
	})
}

// Close closes every connection. Requests that are still delayed are never delivered.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.server.Close()
	p.upstream.CloseIdleConnections()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		breakConnection()
	}
	e := exchange{call: callOf(r), request: r.Clone(p.ctx), arrived: time.Now()}
	e.request.URL.Scheme, e.request.URL.Host = "https", p.lab.apiAddress
	e.request.RequestURI, e.request.Host = "", ""
	e.request.Body = http.NoBody
	if len(body) > 0 {
		e.request.Body = io.NopCloser(bytes.NewReader(body))
	}
	if e.call.Verb != "watch" {
		p.addInFlight(1)
		defer p.addInFlight(-1)
	}
	p.chooseFault(&e)

	switch {
	case e.fault == Throttle:
		seconds := cmp.Or(e.faults.RetryAfter, 1)
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		writeJSON(w, http.StatusTooManyRequests, fmt.Sprintf(throttled, seconds))
	case e.fault == Expire:
		writeJSON(w, http.StatusOK, expired)
	case e.fault == DeliverLate:
		p.addInFlight(1)
		go func() {
			defer p.addInFlight(-1)
			p.forward(e, nil)
		}()
		breakConnection()
	case e.fault == DropReply:
		p.forward(e, nil)
		breakConnection()
	case e.call.Verb == "watch":
		p.stream(r.Context(), e, w)
	case !p.forward(e, w):
		breakConnection()
	}
}

// chooseFault decides which fault the request gets. The hooks run outside the mutex, so they may
// block or call the proxy.
func (p *Proxy) chooseFault(e *exchange) {
	p.mu.Lock()
	e.faults = p.faults
	p.mu.Unlock()
	e.faults.Duration = cmp.Or(e.faults.Duration, time.Second)
	if e.faults.Before != nil {
		e.fault = e.faults.Before(e.call)
	}
	byChance := e.fault == Pass && (e.faults.Only == nil || e.faults.Only(e.call))

	p.mu.Lock()
	defer p.mu.Unlock()
	if byChance {
		e.fault = e.faults.pick(p.random, e.call)
	}
	if !e.fault.appliesTo(e.call) {
		e.fault = Pass
	}
	p.injected[e.fault]++
}

func (p *Proxy) addInFlight(requests int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight += requests
}
