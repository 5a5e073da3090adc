package history

import (
	"context"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// Moment is one state of a journal, with what led to it.
type Moment struct {
	reader    *Reader
	state     *state.State
	chronicle *chronicle
	// at is zero for the present.
	at time.Time
}

// View says which state m is.
func (m *Moment) View() client.View {
	view := query.View(m.state)
	view.At = m.at
	return view
}

// recall brings the chronicle up to the state.
func (m *Moment) recall(ctx context.Context) error {
	return m.chronicle.advance(ctx, m.reader.journal, m.state.Sequence)
}

// Rollouts returns a page of the rollouts, with their estimates.
func (m *Moment) Rollouts(ctx context.Context, page query.Page) (*client.List[client.Rollout], error) {
	list, err := query.Rollouts(m.state, page)
	if err != nil {
		return nil, err
	}
	list.View = m.View()
	for i := range list.Items {
		list.Items[i].Estimate = m.estimate(ctx, list.Items[i])
	}
	return list, nil
}

// Rollout returns where one rollout stands, with its estimate.
func (m *Moment) Rollout(ctx context.Context, name string) (client.Rollout, error) {
	r, err := query.Rollout(m.state, name)
	if err == nil {
		r.Estimate = m.estimate(ctx, r)
	}
	return r, err
}

// Nodes returns a page of a rollout's nodes.
func (m *Moment) Nodes(rollout string, page query.Page) (*client.List[client.Node], error) {
	list, err := query.Nodes(m.state, rollout, page)
	if err == nil {
		list.View = m.View()
	}
	return list, err
}

// Node returns where a node stands in each rollout, what it waits for there, and how it got there.
func (m *Moment) Node(ctx context.Context, name string) (*client.NodeDetail, error) {
	// If the journal cannot be read, the node is still explained from the state.
	readErr := m.recall(ctx)
	detail, err := query.Node(m.state, name, func(rollout, node string) []query.Change {
		return m.chronicle.steps(subject{rollout, node}, m.state.Sequence)
	})
	if err != nil {
		return nil, err
	}
	detail.At = m.at
	if readErr != nil && detail.Warning == "" {
		detail.Warning = printable.Text("The timeline is incomplete: " + readErr.Error() + ".")
	}
	return detail, nil
}
