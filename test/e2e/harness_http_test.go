package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stretchr/testify/assert"
)

// httpRequest describes a request. Only url is required; the default method is GET.
type httpRequest struct{ method, url, host, token string }

func (r httpRequest) send(ctx context.Context, through *http.Client) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, r.method, r.url, nil)
	if err != nil {
		return 0, "", err
	}
	if request.Host = r.host; r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := through.Do(request)
	if err != nil {
		return 0, "", err
	}
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), errors.Join(err, response.Body.Close())
}

// probe gets a path from the controller's --ops-listen address. Any status but 200 is an error.
func (r *controller) probe(ctx context.Context, path string) (string, error) {
	status, body, err := httpRequest{url: r.ops + path}.send(ctx, http.DefaultClient)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: %d: %s", path, status, body)
	}
	return body, err
}

// ready returns nil if /readyz passes, and otherwise an error with the response's body.
func (r *controller) ready(ctx context.Context) error {
	_, err := r.probe(ctx, "/readyz")
	return err
}

func (r *controller) assertHealthy() {
	r.c.t.Helper()
	_, err := r.probe(r.c.ctx, "/healthz")
	assert.NoError(r.c.t, err)
}
