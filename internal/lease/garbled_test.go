package lease

import (
	"encoding/json"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
)

// serving returns the address of an API server that has one Lease, and answers an update with what it was sent.
func serving(t *testing.T, annotations map[string]string, spec coordinationv1.LeaseSpec) *rest.Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lease := coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: Name, ResourceVersion: "1", Annotations: annotations}, Spec: spec}
		if r.Method == http.MethodPut {
			lease = coordinationv1.Lease{}
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&lease))
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(lease))
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
}

func TestGarbledNumbersAndAHugeHeadDoNotKeepTheLeaseFromBeingTaken(t *testing.T) {
	l, err := New(serving(t, map[string]string{headKey: strings.Repeat("x", 256<<10-len(headKey))}, coordinationv1.LeaseSpec{
		HolderIdentity: new("gone"), LeaseDurationSeconds: new(int32(math.MaxInt32)), LeaseTransitions: new(int32(math.MaxInt32)),
	}), "this", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	record, _, err := l.lock.Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 15, record.LeaseDurationSeconds)
	assert.Less(t, record.LeaderTransitions, math.MaxInt32)

	require.NoError(t, l.lock.Update(t.Context(), *record))
	annotation, found := l.Recorded()
	_, valid := ParseHead(annotation)
	assert.True(t, found && !valid, "the gap must still be noticed")
	assert.Less(t, len(annotation), 2*maxHeadSize)
}

func TestLocateTellsAGarbledEndpointFromNone(t *testing.T) {
	locate := func(holder string, annotations map[string]string) error {
		client, err := coordinationclient.NewForConfig(serving(t, annotations, coordinationv1.LeaseSpec{HolderIdentity: &holder}))
		require.NoError(t, err)
		_, err = Locate(t.Context(), client)
		return err
	}
	assert.NoError(t, locate("holder", map[string]string{endpointKey: `{"namespace": "rollbook", "pod": "Laptop.local", "port": 8080}`}))
	assert.ErrorIs(t, locate("holder", nil), ErrNoEndpoint)
	assert.ErrorIs(t, locate("", map[string]string{endpointKey: "text"}), ErrNoEndpoint)
	for _, garbled := range []string{
		"", "text", "null",
		`{"namespace": "rollbook", "pod": "rollbook-0", "port": 65536}`,
		`{"namespace": "..", "pod": "rollbook-0", "port": 8080}`,
		`{"namespace": "rollbook", "pod": "a/b\u001b", "port": 8080}`,
	} {
		err := locate("holder", map[string]string{endpointKey: garbled})
		assert.ErrorIs(t, err, ErrGarbledEndpoint, garbled)
		assert.ErrorContains(t, err, "Lease kube-system/rollbook")
	}
}
