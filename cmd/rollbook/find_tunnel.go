package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/rollbook/rollbook/internal/lease"
)

// tunnel is a port-forward to the controller. It opens no local port, because anyone on
// the machine could use that to read with this user's permissions.
type tunnel struct {
	*finder

	mu         sync.Mutex
	endpoint   lease.Endpoint
	connection httpstream.Connection
	requests   int
}

// open is called with mu held, or before the tunnel is shared.
func (t *tunnel) open(ctx context.Context) (err error) {
	if t.endpoint, err = t.locate(ctx); err != nil {
		return err
	}
	pod := t.endpoint.Namespace + "/" + t.endpoint.Pod
	var answer lastStatus
	switch t.connection, err = t.forward(ctx, &answer); {
	case err == nil:
		return nil
	case answer.Load() == http.StatusNotFound:
		return fmt.Errorf("the Lease names the pod %s, which cannot be found (%w); if rollbook runs outside the cluster, give its --listen address as --server URL", pod, err)
	case answer.Load() == http.StatusForbidden:
		return fmt.Errorf("cannot reach rollbook: %w; ask for get and create on pods/portforward in the namespace %s, or give --server URL", err, t.endpoint.Namespace)
	}
	return fmt.Errorf("cannot forward a port to rollbook's pod %s: %w; check that the pod runs and its node is Ready, or give --server URL", pod, err)
}

// lastStatus records the HTTP status of the API server's answer to the
// upgrade request, which client-go returns only as text.
type lastStatus struct {
	atomic.Int64
	next http.RoundTripper
}

func (s *lastStatus) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(r)
	if err == nil {
		s.Store(int64(response.StatusCode))
	}
	return response, err
}

func (t *tunnel) forward(ctx context.Context, answer *lastStatus) (httpstream.Connection, error) {
	request := t.CoreV1().RESTClient().Post().Resource("pods").Namespace(t.endpoint.Namespace).Name(t.endpoint.Pod).SubResource("portforward")
	transport, upgrader, spdyErr := spdy.RoundTripperFor(t.Config)
	websocket, websocketErr := portforward.NewSPDYOverWebsocketDialerForStreaming(request.URL(), t.Config)
	if err := errors.Join(request.Error(), spdyErr, websocketErr); err != nil {
		return nil, err
	}
	answer.next = transport
	dialer := portforward.NewFallbackDialerForStreaming(websocket,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: answer}, http.MethodPost, request.URL()),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })

	// Dial takes no context.
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	type dialled struct {
		connection httpstream.Connection
		err        error
	}
	done := make(chan dialled)
	go func() {
		connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
		select {
		case done <- dialled{connection, err}:
		case <-ctx.Done():
			if err == nil {
				_ = connection.Close()
			}
		}
	}()
	select {
	case d := <-done:
		return d.connection, d.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dial opens one connection to the API. It finds the controller again if the tunnel has ended, so a watch outlives a restart.
func (t *tunnel) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.connection != nil {
		if conn, err := t.stream(); err == nil {
			return conn, nil
		}
		_ = t.connection.Close()
		t.connection = nil
	}
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	return t.stream()
}

// stream opens a connection with the kubelet's port-forward protocol: one stream for errors, and then one for data.
func (t *tunnel) stream() (net.Conn, error) {
	t.requests++
	connection, header := t.connection, http.Header{}
	header.Set(corev1.PortHeader, strconv.Itoa(t.endpoint.Port))
	header.Set(corev1.PortForwardRequestIDHeader, strconv.Itoa(t.requests))
	header.Set(corev1.StreamType, corev1.StreamTypeError)
	errorStream, err := connection.CreateStream(header.Clone())
	if err != nil {
		return nil, err
	}
	_ = errorStream.Close()
	header.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := connection.CreateStream(header)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	conn := &forwarded{Conn: near}
	go func() {
		_, _ = io.Copy(data, far)
		_ = data.Reset()
	}()
	go func() {
		if kubeletError, _ := io.ReadAll(io.LimitReader(errorStream, 4096)); len(kubeletError) > 0 {
			conn.kubeletError.Store(new(fmt.Errorf("the kubelet says: %s", kubeletError)))
			// The pod may have been replaced, and this tunnel leads to the old one.
			_ = connection.Close()
		}
		connection.RemoveStreams(errorStream)
	}()
	go func() {
		_, _ = io.Copy(far, data)
		_ = far.Close()
		connection.RemoveStreams(data)
	}()
	return conn, nil
}

func (t *tunnel) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.connection != nil {
		_ = t.connection.Close()
	}
}

// forwarded is a connection whose Read fails with the kubelet's error message, if the kubelet sent one.
type forwarded struct {
	net.Conn
	kubeletError atomic.Pointer[error]
}

func (c *forwarded) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if kubeletError := c.kubeletError.Load(); err != nil && kubeletError != nil {
		err = *kubeletError
	}
	return n, err
}
