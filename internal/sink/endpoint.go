package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	cloudhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
)

const (
	requestTimeout = 30 * time.Second
	// longestRetryAfter limits Retry-After, so that one wrong header cannot stop delivery forever.
	longestRetryAfter = time.Hour
	// replyLimit is how much of a reply is read, in order to use its connection again.
	replyLimit = 64 << 10
)

var errTooLarge = errors.New("it answered HTTP 413")

// Check returns an error unless text is a valid URL for a sink. The error does not quote the text.
func Check(text string) error {
	_, err := parse(text)
	return err
}

func parse(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("--sink is not an http or https URL with a host; try: --sink https://events.example.com/rollbook")
	}
	return u, nil
}

type endpoint struct {
	url       *url.URL
	userAgent string
}

// String leaves out the user, the path and the query, any of which can be the secret.
func (p endpoint) String() string { return p.url.Scheme + "://" + p.url.Host }

// send posts one event. With an error it returns the wait that the sink asked for, if any.
func (p endpoint) send(ctx context.Context, e cloudevent.Event) (retryAfter time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := (&http.Request{Method: http.MethodPost, URL: p.url, Header: http.Header{"User-Agent": {p.userAgent}}}).WithContext(ctx)
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	// Structured mode is used because binary mode would put text from the cluster into HTTP headers.
	if err := cloudhttp.WriteRequest(binding.WithForceStructured(ctx), binding.ToMessage(&e), request); err != nil {
		return 0, err
	}
	// An http.Client would put the URL in its errors. It would also follow a
	// redirect with a GET, whose success would look like a delivery.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, replyLimit)
	if response.StatusCode == http.StatusRequestEntityTooLarge {
		return parseRetryAfter(response.Header.Get("Retry-After"), time.Now()), errTooLarge
	}
	switch response.StatusCode / 100 {
	case 2:
		return 0, nil
	case 3:
		return 0, fmt.Errorf("it answered HTTP %d, and redirects are not followed; give --sink the final URL", response.StatusCode)
	}
	return parseRetryAfter(response.Header.Get("Retry-After"), time.Now()), fmt.Errorf("it answered HTTP %d", response.StatusCode)
}

func parseRetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), longestRetryAfter)
	}
	return 0
}
