package gates

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const (
	maxReply  = 1 << 20
	maxHeader = 64 << 10
)

// httpClient queries the gates that have a URL. Its errors wrap nothing, and their text
// is safe to use as a gate's answer.
type httpClient struct {
	credentials string
	userAgent   string
}

// reply is a complete HTTP response.
type reply struct {
	status int
	body   []byte
	// token is the token that was sent. It must be redacted if the server echoes it.
	token string
}

func (r reply) succeeded() bool { return r.status/100 == 2 }

// message describes the status. It omits the body, which often contains a time or a request ID.
func (r reply) message() string {
	message := strings.TrimSpace(fmt.Sprintf("it answered HTTP %d %s", r.status, http.StatusText(r.status)))
	if r.status/100 == 3 {
		message += ", and redirects are not followed"
	}
	return message
}

func (w httpClient) askHTTP(ctx context.Context, gate v1alpha1.Endpoint) answer {
	r, err := w.get(ctx, gate.URL, gate.Credentials)
	if err != nil {
		return fail(err.Error())
	}
	return answer{r.succeeded(), r.message()}
}

func (w httpClient) get(ctx context.Context, address, credentialsName string) (reply, error) {
	creds, err := readCredentials(w.credentials, credentialsName)
	if err != nil {
		return reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return reply{}, errors.New("its URL is not valid")
	}
	request.Header.Set("User-Agent", w.userAgent)
	request.Header.Set("Cache-Control", "no-cache")
	if creds.token != "" {
		request.Header.Set("Authorization", "Bearer "+creds.token)
	}
	// Using a Transport directly means that no redirect is followed. A new one for each request
	// picks up a changed ca.crt at once.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: creds.roots},
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeader,
	}
	// This also ends a handshake that has outlived its request.
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reply{}, errors.New(describeError(ctx, err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return reply{}, errors.New(describeError(ctx, err))
	case len(body) > maxReply:
		return reply{}, errors.New("its reply is larger than the limit of 1 MiB")
	}
	return reply{response.StatusCode, body, creds.token}, nil
}

// describeError returns a fixed text for each kind of error, because the error's own text contains
// ports, addresses and times.
func describeError(ctx context.Context, err error) string {
	lookup, unresolved := errors.AsType[*net.DNSError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return "it did not answer within " + timeout.String()
	case unresolved && lookup.IsNotFound:
		return "its host is not in DNS"
	case unresolved:
		return "its host could not be looked up"
	case operation != nil && operation.Op == "proxyconnect":
		return "the proxy could not be reached"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case operation != nil && operation.Op == "dial":
		return "it could not be reached"
	case is[x509.UnknownAuthorityError](err):
		return "its certificate is from an unknown authority, which ca.crt in its credentials must name"
	case is[x509.HostnameError](err):
		return "its certificate is for another host"
	case is[*tls.CertificateVerificationError](err):
		return "its certificate has expired or is not valid"
	case is[tls.RecordHeaderError](err):
		return "it does not speak TLS"
	case operation != nil && operation.Op == "remote error":
		return "it refused the TLS handshake"
	}
	// A malformed response and a reset get the same text, because which is noticed first is a race.
	return "it gave no complete HTTP answer"
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
