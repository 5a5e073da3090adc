package outbound

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// Timeout limits each request, including reading the reply.
	Timeout   = 10 * time.Second
	maxReply  = 1 << 20
	maxHeader = 64 << 10
)

// Client sends requests. Its errors wrap nothing, and each is a clause about the server, such as "it refused the connection".
type Client struct {
	// Credentials is the directory that has a subdirectory for each name in a credentials field.
	Credentials string
	UserAgent   string
}

// Reply is a complete HTTP response.
type Reply struct {
	Status int
	Body   []byte
	// Token is the token that was sent. It must be redacted if the server echoes it.
	Token string
}

// Succeeded reports whether the status is 2xx.
func (r Reply) Succeeded() bool { return r.Status/100 == 2 }

// Message describes the status. It omits the body, which often contains a time or a request ID.
func (r Reply) Message() string {
	message := strings.TrimSpace(fmt.Sprintf("it answered HTTP %d %s", r.Status, http.StatusText(r.Status)))
	if r.Status/100 == 3 {
		message += ", and redirects are not followed"
	}
	return message
}

// Get sends a GET request. credentialsName may be empty.
func (c Client) Get(ctx context.Context, address, credentialsName string) (Reply, error) {
	return c.send(ctx, http.MethodGet, address, credentialsName, nil)
}

// PostJSON sends a POST request. If address is empty, it goes to the one in the credentials' file url.
func (c Client) PostJSON(ctx context.Context, address, credentialsName string, body []byte) (Reply, error) {
	return c.send(ctx, http.MethodPost, address, credentialsName, body)
}

func (c Client) send(ctx context.Context, method, address, credentialsName string, content []byte) (Reply, error) {
	creds, err := readCredentials(c.Credentials, credentialsName, address == "")
	if err != nil {
		return Reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, cmp.Or(address, creds.url), bytes.NewReader(content))
	if err != nil {
		return Reply{}, errors.New("its URL is not valid")
	}
	request.Header.Set("User-Agent", c.UserAgent)
	request.Header.Set("Cache-Control", "no-cache")
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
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
		return Reply{}, errors.New(DescribeError(ctx, err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return Reply{}, errors.New(DescribeError(ctx, err))
	case len(body) > maxReply:
		return Reply{}, errors.New("its reply is larger than the limit of 1 MiB")
	}
	return Reply{response.StatusCode, body, creds.token}, nil
}
