package engine_test

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
)

// neighbours are what interferes with rollbook's writes in a story.
type neighbours struct {
	// rewrite is a webhook. It changes the marks that a patch would leave on a node which had old.
	rewrite func(old event.Marks, m *event.Marks)
	// sparesDryRuns is set if the webhook leaves dry runs alone.
	sparesDryRuns bool
	// undo is a controller. It changes a node's marks a moment after each patch, and gets those from before it.
	undo func(old event.Marks, m *event.Marks)
	// patched has the marks of each node from before its patch, until the controller has seen it.
	patched map[string]event.Marks
}

// markEdits are what the verbs "rewrite" and "undo" can do. "nothing" ends either.
var markEdits = map[string]func(old event.Marks, m *event.Marks){
	"nothing":        nil,
	"drop-claim":     func(_ event.Marks, m *event.Marks) { m.Claim = nil },
	"garble-claim":   func(_ event.Marks, m *event.Marks) { m.Claim, m.Unreadable = nil, m.Unreadable || m.Claim != nil },
	"keep-claim":     func(old event.Marks, m *event.Marks) { m.Claim = old.Claim },
	"keep-cordon":    func(old event.Marks, m *event.Marks) { m.Cordoned = m.Cordoned || old.Cordoned },
	"drop-taint":     func(_ event.Marks, m *event.Marks) { m.Outdated = false },
	"keep-taint":     func(old event.Marks, m *event.Marks) { m.Outdated = m.Outdated || old.Outdated },
	"drop-label":     func(_ event.Marks, m *event.Marks) { m.State = "" },
	"keep-request":   func(old event.Marks, m *event.Marks) { m.Requested = max(m.Requested, old.Requested) },
	"drop-agent":     func(_ event.Marks, m *event.Marks) { m.Agent = event.Agent{} },
	"drop-installed": func(_ event.Marks, m *event.Marks) { m.Installed = "" },
}

func (s *story) setNeighbour(verb, name, option string) {
	edit, known := markEdits[name]
	require.True(s.t, known, "unknown edit %q", name)
	if verb == "rewrite" {
		s.rewrite, s.sparesDryRuns = edit, option == "not-dry-runs"
	} else {
		s.undo, s.patched = edit, map[string]event.Marks{}
	}
}

// admitPatch returns the marks that a patch leaves on the node.
func (w *fakeCluster) admitPatch(node *event.Node, to event.Marks) event.Marks {
	if w.undo != nil {
		w.patched[node.Name] = node.Marks
	}
	if w.rewrite != nil {
		w.rewrite(node.Marks, &to)
	}
	return to
}

func (w *fakeCluster) DryRunPatch(_ context.Context, from event.NodeCopy, to event.Marks) (event.Marks, error) {
	if w.sparesDryRuns {
		return to, nil
	}
	if w.rewrite != nil {
		w.rewrite(from.Node.Marks, &to)
	}
	return to, w.admitFor(from.Node.Name)
}

// undoPatches lets the controller react to the patches since the last call.
func (w *fakeCluster) undoPatches() {
	for _, node := range all[*event.Node](w) {
		if old, patched := w.patched[node.Name]; patched && w.undo != nil {
			edited := *node
			if w.undo(old, &edited.Marks); !edited.Marks.Equal(node.Marks) {
				w.put(&edited)
			}
		}
	}
	clear(w.patched)
}
