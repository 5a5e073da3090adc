package host

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// Get reads a URL to its end, and returns an error unless the status is 200.
func Get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
