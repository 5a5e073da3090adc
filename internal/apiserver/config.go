package apiserver

import (
	"cmp"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// RequestTimeout is the time limit for a small request.
const RequestTimeout = 8 * time.Second

// Config returns a copy of config with rollbook's user agent and with protobuf. It has no client-side
// rate limit, because the executor limits its own requests and the API server has priority and fairness.
func Config(config *rest.Config, version string) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = "rollbook/" + version
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// A host that does not parse is reported when a client is made.
	if server, _, err := rest.DefaultServerUrlFor(config); err == nil {
		server.Path = cmp.Or(server.Path, "/")
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return notReadyTransport{next, server} })
	}
	return config
}
