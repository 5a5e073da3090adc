package informers_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// encodeList returns objects of one kind as the API server lists them, and the content type.
func encodeList(t *testing.T, objects []runtime.Object) (contentType string, body []byte) {
	if u, custom := objects[0].(*unstructured.Unstructured); custom {
		list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*u}}
		list.SetGroupVersionKind(u.GroupVersionKind().GroupVersion().WithKind(u.GetKind() + "List"))
		body, err := list.MarshalJSON()
		require.NoError(t, err)
		return runtime.ContentTypeJSON, body
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(objects[0])
	require.NoError(t, err)
	kind := kinds[0].GroupVersion().WithKind(kinds[0].Kind + "List")
	list, err := scheme.Scheme.New(kind)
	require.NoError(t, err)
	list.GetObjectKind().SetGroupVersionKind(kind)
	require.NoError(t, meta.SetList(list, objects))
	body, err = runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), list)
	require.NoError(t, err)
	return runtime.ContentTypeProtobuf, body
}

// listed serves the objects, one for each sample, and returns what the informers report until all are synced.
func listed(t *testing.T, objects []runtime.Object) (inputs []event.Input) {
	byResource := map[string][]runtime.Object{}
	for i, s := range samples() {
		resource, _, _ := strings.Cut(string(s.kind), ".")
		byResource[resource] = append(byResource[resource], objects[i])
	}
	contentTypes, bodies := map[string]string{}, map[string][]byte{}
	for resource, list := range byResource {
		contentTypes[resource], bodies[resource] = encodeList(t, list)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resource := path.Base(r.URL.Path)
		w.Header().Set("Content-Type", contentTypes[resource])
		if !r.URL.Query().Has("watch") {
			_, _ = w.Write(bodies[resource])
			return
		}
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	}))
	defer server.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reports := make(chan []event.Input)
	go func() {
		defer close(reports)
		config := apiserver.Config(&rest.Config{Host: server.URL}, "test")
		assert.NoError(t, informers.Run(ctx, config, informers.Options{JobNamespace: namespace}, func(in []event.Input) { reports <- in }))
	}()
	views := 0
	for report := range reports {
		inputs = append(inputs, report...)
		for _, in := range report {
			if view, ok := in.Body.(*event.View); ok {
				if views++; !assert.True(t, view.Synced, "%s: %s", view.Kind, view.Detail) || views == len(event.Kinds) {
					stop()
				}
			}
		}
	}
	return inputs
}

// requireReadBack passes the objects through the informers and an engine into a journal, and requires that every reader of
// the journal gets the same state from it, with and without a snapshot. It returns the events.
func requireReadBack(t *testing.T, objects []runtime.Object) []event.Event {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	inputs := append([]event.Input{{Body: &event.Started{Rules: event.CurrentRules}}, {Body: &event.Lease{Held: true}}}, listed(t, objects)...)
	live, err := engine.New(state.New(), j).Step(engine.Instant{Wall: 1}, inputs)
	require.NoError(t, err)
	require.True(t, live.State.Synced())

	requireSameState := func() {
		restored, err := history.Restore(j, 0)
		require.NoError(t, err)
		// require.Equal would print megabytes.
		require.True(t, reflect.DeepEqual(slices.Collect(projector.Restate(live.State)), slices.Collect(projector.Restate(restored))), "the journal gives another state")
	}
	requireSameState()
	require.NoError(t, j.Rotate(live.State.Sequence, event.EncodeAll(projector.Restate(live.State))))
	requireSameState()

	_, err = history.Verify(j, "")
	require.NoError(t, err)
	_, err = audit.Journal(t.Context(), j, audit.Scope{})
	require.NoError(t, err)
	var backup bytes.Buffer
	require.NoError(t, j.Backup(&backup))
	require.NoError(t, journal.Unpack(&backup, t.TempDir()))
	for _, e := range live.Batch {
		exported, err := history.CloudEvent(j.Info().ID, e)
		require.NoError(t, err)
		_, err = history.EventJSON(exported)
		require.NoError(t, err)
	}
	rollouts, err := query.Rollouts(live.State, query.Page{})
	require.NoError(t, err)
	_, err = printable.JSON(rollouts)
	require.NoError(t, err)
	return live.Batch
}
