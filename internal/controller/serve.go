package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/httpserver"
	"github.com/rollbook/rollbook/internal/lease"
)

// serve starts the API and the probes. stop ends them, and returns the error of one that failed.
func (c *controller) serve(ctx context.Context, failed func(error)) (stop func() error, err error) {
	handler := c.api
	var cert *certificate
	if c.TLSCert != "" {
		if cert, err = loadCertificate(c.TLSCert, c.TLSKey, c.Log); err != nil {
			return nil, err
		}
		handler = api.Protect(handler, c.client)
	}
	var servers []*http.Server
	var serving errgroup.Group
	stop = func() error {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		for _, server := range servers {
			if server.Shutdown(closing) != nil {
				_ = server.Close()
			}
		}
		return serving.Wait()
	}
	for _, endpoint := range []struct {
		flag, address string
		server        *http.Server
		isAPI         bool
	}{
		{"listen", c.Listen, httpserver.New(c.metrics.CountRequests(handler), httpserver.APIConnections), true},
		{"ops-listen", c.OpsListen, httpserver.New(c.opsHandler(), httpserver.OpsConnections), false},
	} {
		if endpoint.address == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", endpoint.address)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%w; choose another address with --%s", err, endpoint.flag), stop())
		}
		server := endpoint.server
		server.ErrorLog = slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn)
		accept := server.Serve
		if endpoint.isAPI {
			address := listener.Addr().(*net.TCPAddr)
			if cert != nil {
				server.TLSConfig = &tls.Config{
					MinVersion:     tls.VersionTLS12,
					GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return cert.current(), nil },
				}
				accept = func(l net.Listener) error { return server.ServeTLS(l, "", "") }
			} else if !address.IP.IsLoopback() {
				return nil, errors.Join(fmt.Errorf("%s is not a loopback address, and the API has no TLS; give --tls-cert and --tls-key", address), listener.Close(), stop())
			}
			c.advertise(address.Port, cert)
		}
		servers = append(servers, server)
		c.addresses = append(c.addresses, slog.String(endpoint.flag, listener.Addr().String()))
		serving.Go(func() error {
			if err := accept(listener); !errors.Is(err, http.ErrServerClosed) {
				failed(err)
				return err
			}
			return nil
		})
	}
	return stop, nil
}

// advertise puts on the Lease what the command line needs to find and trust this process.
func (c *controller) advertise(port int, cert *certificate) {
	c.lease.Advertise(func() lease.Endpoint {
		endpoint := lease.Endpoint{Namespace: c.Self.Namespace, Pod: c.Self.Name, Port: port}
		if cert != nil {
			endpoint.Certificate = lease.Fingerprint(cert.current().Certificate[0])
		}
		return endpoint
	})
}
