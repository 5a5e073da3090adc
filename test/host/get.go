package host

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
)

// Get reads a URL to its end, and returns an error unless the status is 200.
func Get(ctx context.Context, client *http.Client, url string) error {
	return copyBody(ctx, client, url, io.Discard, math.MaxInt64)
}

// Download copies at most limit bytes of a URL's body, and returns an error unless the status is 200.
func Download(ctx context.Context, url string, to io.Writer, limit int64) error {
	return copyBody(ctx, http.DefaultClient, url, to, limit)
}

func copyBody(ctx context.Context, client *http.Client, url string, to io.Writer, limit int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body := io.LimitReader(response.Body, limit)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(body)
		return fmt.Errorf("GET %s: %s: %s", url, response.Status, text)
	}
	if _, err := io.Copy(to, body); err != nil {
		return fmt.Errorf("GET %s: %w", url, err)
	}
	return nil
}
