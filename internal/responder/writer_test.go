package responder

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/slim"
)

// These tests give the real client a list of replies, and look at the requests that it sends. What an API server makes of those is tested in the lab.

// reply is an object, or the status code of an error if that is nil.
type reply struct {
	object *unstructured.Unstructured
	code   int
}

// sentPatch is a PATCH of the object, or of its status.
type sentPatch struct {
	mergePatch
	ofStatus bool
}

// heldRequest returns the request for which the fixture's node h2 has been handed over.
func heldRequest(version string, finalizers ...string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"nodeName": "h2", "requestorID": "nic.example.com"}}}
	u.SetGroupVersionKind(slim.NodeMaintenanceResource.GroupVersion().WithKind("NodeMaintenance"))
	u.SetNamespace("ops")
	u.SetName("nic")
	u.SetUID(types.UID(querytest.UID("nic")))
	u.SetResourceVersion(version)
	u.SetFinalizers(finalizers)
	return u
}

// answerWith has the writer answer that request once. It must use all the replies, of which the first is to its GET.
func answerWith(t *testing.T, mayAct bool, replies ...reply) (result, []sentPatch) {
	t.Helper()
	var patches []sentPatch
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			sent := sentPatch{ofStatus: path.Base(r.URL.Path) == "status"}
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent.mergePatch))
			patches = append(patches, sent)
		}
		if !assert.NotEmpty(t, replies, "one request too many: %s %s", r.Method, r.URL) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next := replies[0]
		if replies = replies[1:]; next.object == nil {
			w.WriteHeader(next.code)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(next.object))
	}))
	defer server.Close()
	r, err := New(&rest.Config{Host: server.URL}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	f := querytest.New(t)
	f.Holds()

	got := writer{client: r.client, latest: f.View, mayAct: func() bool { return mayAct }}.answer(t.Context(), querytest.Request("nic", "h2"))
	server.Close()
	assert.Empty(t, replies, "replies that were not asked for")
	return got, patches
}

func TestTheFinalizerIsWrittenBeforeTheGrantAndOthersMarksAreKept(t *testing.T) {
	protected := heldRequest("2", "theirs", slim.NodeMaintenanceFinalizer)
	protected.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Theirs", "status": "True"}}}

	got, patches := answerWith(t, true, reply{object: heldRequest("1", "theirs")}, reply{object: protected}, reply{object: protected})

	require.NoError(t, got.err)
	require.Len(t, patches, 2)
	finalizer, grant := patches[0], patches[1]
	assert.False(t, finalizer.ofStatus)
	assert.Equal(t, &[]string{"theirs", slim.NodeMaintenanceFinalizer}, finalizer.Metadata.Finalizers)
	assert.Equal(t, "1", finalizer.Metadata.ResourceVersion)
	assert.Equal(t, protected.GetUID(), finalizer.Metadata.UID)
	assert.True(t, grant.ofStatus)
	assert.Equal(t, "2", grant.Metadata.ResourceVersion)
	require.Len(t, grant.Status.Conditions, 2)
	assert.Equal(t, "Theirs", grant.Status.Conditions[0].Type)
	assert.Equal(t, metav1.ConditionTrue, grant.Status.Conditions[1].Status)
	assert.Equal(t, []event.Right{rightToGet, rightToFinalizer, rightToStatus}, got.used)
}

func TestNothingIsGrantedIfTheFinalizerIsRefused(t *testing.T) {
	got, patches := answerWith(t, true, reply{object: heldRequest("1")}, reply{code: http.StatusForbidden}, reply{object: heldRequest("2")})

	assert.True(t, got.failed())
	assert.Equal(t, rightToFinalizer, got.needs)
	require.Len(t, patches, 2)
	assert.Equal(t, metav1.ConditionFalse, patches[1].Status.Conditions[0].Status)
}

func TestAnAnswerThatIsThereAlreadyIsNotWrittenAgain(t *testing.T) {
	object := heldRequest("1", slim.NodeMaintenanceFinalizer)
	_, patches := answerWith(t, true, reply{object: object}, reply{object: object})
	require.Len(t, patches, 1)
	written, err := runtime.DefaultUnstructuredConverter.ToUnstructured(patches[0].Status)
	require.NoError(t, err)
	object.Object["status"] = written

	got, patches := answerWith(t, true, reply{object: object})

	require.NoError(t, got.err)
	assert.Empty(t, patches)
	assert.Equal(t, metav1.ConditionTrue, got.seen.Status)
}

func TestAWriterThatComesTooLateHasNotFailed(t *testing.T) {
	protected, replaced, edited := heldRequest("1", slim.NodeMaintenanceFinalizer), heldRequest("1"), heldRequest("1")
	replaced.SetUID("another")
	edited.SetGeneration(2)
	for name, c := range map[string]struct {
		mayAct  bool
		replies []reply
	}{
		"the request is gone":          {true, []reply{{code: http.StatusNotFound}}},
		"another has its name":         {true, []reply{{object: replaced}}},
		"it has been edited":           {true, []reply{{object: edited}}},
		"the Lease is lost":            {false, []reply{{object: protected}}},
		"someone else writes first":    {true, []reply{{object: protected}, {code: http.StatusConflict}}},
		"it goes before it is written": {true, []reply{{object: protected}, {code: http.StatusNotFound}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := answerWith(t, c.mayAct, c.replies...)
			require.Error(t, got.err)
			assert.False(t, got.failed())
		})
	}
}
