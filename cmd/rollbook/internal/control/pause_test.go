package control

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

func TestResumeSaysResumedOnlyIfTheStatusShowsTheAbort(t *testing.T) {
	for phase, want := range map[string]string{
		"Aborted": "resumed rollout driver",
		"Halted":  "withdrew an abort of rollout driver that its status does not show in force. It is Halted (Reason). Message.",
	} {
		stored := v1alpha1.NodeRollout{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.Resource.GroupVersion().String(), Kind: "NodeRollout"},
			ObjectMeta: metav1.ObjectMeta{Name: "driver", Annotations: map[string]string{v1alpha1.Abort: `{"target":"v2"}`}},
			Status:     v1alpha1.NodeRolloutStatus{Phase: phase, Reason: "Reason", Message: "Message.", Target: "v2"},
		}
		patches := make(chan []byte, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPatch {
				body, _ := io.ReadAll(r.Body)
				patches <- body
				stored.Annotations = nil
			}
			w.Header().Set("Content-Type", "application/json")
			assert.NoError(t, json.NewEncoder(w).Encode(stored))
		}))
		t.Cleanup(server.Close)
		caller, err := New(&rest.Config{Host: server.URL}, Statement{By: "carol"}, nil)
		require.NoError(t, err)

		done, err := Resume(t.Context(), caller, "driver")
		require.NoError(t, err)
		assert.Equal(t, want, done.Message)
		require.Len(t, patches, 1)
		assert.Contains(t, string(<-patches), `"`+v1alpha1.Abort+`":null`)
	}
}
