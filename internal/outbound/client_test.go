package outbound

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// withFiles returns a client whose credentials named chat have these files, given as name, content, name, content.
func withFiles(t *testing.T, files ...string) Client {
	c := Client{Credentials: t.TempDir(), UserAgent: "rollbook/test"}
	require.NoError(t, os.Mkdir(filepath.Join(c.Credentials, "chat"), 0o700))
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(filepath.Join(c.Credentials, "chat", files[i]), []byte(files[i+1]), 0o600))
	}
	return c
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = io.WriteString(w, strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Content-Type"), r.Header.Get("Authorization"), r.UserAgent(), string(body)}, "|"))
}

func TestAPostWithoutAnAddressGoesToTheOneInTheFile(t *testing.T) {
	server := serve(t, echo)
	c := withFiles(t, "url", "\ufeff"+server.URL+"/hook?key=1\r\n", "token", "t0ken\n")

	reply, err := c.PostJSON(t.Context(), "", "chat", []byte("{}"))
	require.NoError(t, err)
	assert.Equal(t, "POST|/hook?key=1|application/json|Bearer t0ken|rollbook/test|{}", string(reply.Body))

	reply, err = c.Get(t.Context(), server.URL+"/own", "chat")
	require.NoError(t, err)
	assert.Equal(t, "GET|/own||Bearer t0ken|rollbook/test|", string(reply.Body), "an address in the spec wins")

	require.NoError(t, os.WriteFile(filepath.Join(c.Credentials, "chat", "url"), []byte(server.URL+"/rotated"), 0o600))
	reply, err = c.PostJSON(t.Context(), "", "chat", []byte("{}"))
	require.NoError(t, err)
	assert.Contains(t, string(reply.Body), "/rotated")
}

func TestBadCredentialsAreNamedAndNotQuoted(t *testing.T) {
	const notURL, address = "is not one http or https URL", "http://127.0.0.1:1/s3cret"
	for _, c := range []struct {
		files    []string
		needsURL bool
		want     string
	}{
		{nil, true, "no file url is mounted"},
		{[]string{"token", "s3cret"}, true, "no file url is mounted"},
		{[]string{"url", ""}, true, notURL},
		{[]string{"url", "127.0.0.1/s3cret"}, true, notURL},
		{[]string{"url", "slack://s3cret"}, true, notURL},
		{[]string{"url", "http://me:s3cret@127.0.0.1"}, true, notURL},
		{[]string{"url", address + "\n" + address}, true, notURL},
		{[]string{"url", address + " " + address}, true, notURL},
		{[]string{"url", address}, false, "neither token nor ca.crt is mounted"},
		{[]string{"url", address, "token", "two s3crets"}, true, "is not one word of ASCII"},
		{[]string{"ca.crt", "s3cret"}, false, "holds no PEM certificate"},
	} {
		err := withFiles(t, c.files...).CheckCredentials("chat", c.needsURL)
		require.ErrorContains(t, err, c.want, c.files)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	assert.NoError(t, withFiles(t, "url", address).CheckCredentials("chat", true))
	assert.ErrorContains(t, withFiles(t).CheckCredentials("../chat", false), "not the name of a folder")
	assert.ErrorContains(t, Client{}.CheckCredentials("chat", false), "runs without --credentials")
}

func TestAPostFollowsNoRedirect(t *testing.T) {
	var followed atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	server := serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	reply, err := Client{}.PostJSON(t.Context(), server.URL, "", []byte("{}"))
	require.NoError(t, err)
	assert.False(t, reply.Succeeded())
	assert.Equal(t, "it answered HTTP 307 Temporary Redirect, and redirects are not followed", reply.Message())
	assert.False(t, followed.Load())
}

func TestAFailedPostSaysNothingOfItsAddress(t *testing.T) {
	post := func(ctx context.Context, server *httptest.Server) error {
		_, err := withFiles(t, "url", server.URL+"/s3cret").PostJSON(ctx, "", "chat", []byte("{}"))
		return err
	}
	large := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxReply+1)) })
	assert.EqualError(t, post(t.Context(), large), "its reply is larger than the limit of 1 MiB")

	large.Close()
	assert.EqualError(t, post(t.Context(), large), "it refused the connection")
}

func TestARequestHasTenSeconds(t *testing.T) {
	server := serve(t, echo)
	synctest.Test(t, func(t *testing.T) {
		// The fake clock stands still while a goroutine waits for the network, so the time passes just before the connection is made.
		postWithDelay := func(delay time.Duration) error {
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { time.Sleep(delay) }})
			_, err := Client{}.PostJSON(ctx, server.URL, "", []byte("{}"))
			return err
		}
		assert.NoError(t, postWithDelay(9*time.Second))
		assert.EqualError(t, postWithDelay(11*time.Second), "it did not answer within 10s")
	})
}
