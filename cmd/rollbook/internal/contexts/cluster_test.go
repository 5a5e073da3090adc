package contexts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestAClusterThatHasTimedOutIsAskedAgain(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"apiVersion":"rollbook.dev/v1alpha1","kind":"NodeRolloutList","items":[]}`)
	}))
	defer server.Close()
	c := Open(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"a": {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{"a": {Cluster: "a"}},
	}, "a", &clientcmd.ConfigOverrides{})
	// This is what a request leaves that ends just after its time is up.
	c.pending = make(chan Answer, 1)
	c.pending <- Answer{Reason: TimedOut}

	assert.Equal(t, NoRollouts, c.ask(t.Context(), time.Minute).Reason)
}
