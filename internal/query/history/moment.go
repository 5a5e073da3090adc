package history

import (
	"cmp"
	"context"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// Moment is the state at one point in a journal, together with the changes that led to it.
type Moment struct {
	reader *Reader
	state  *state.State
	recent *recentChanges
	// at is zero for the present.
	at time.Time
	// now is set for the present of a journal that has a writer. Its last state holds until then.
	now time.Time
}

// View returns the moment's sequence and time, and whether its state may be behind the cluster.
func (m *Moment) View() client.View {
	view := query.View(m.state)
	view.At = m.at
	return view
}

// read returns the state as of the moment, which can be long after its last event.
func (m *Moment) read() *state.State {
	if until := cmp.Or(m.at, m.now); !until.IsZero() {
		return m.state.ReadAt(event.TimeOf(until))
	}
	return m.state
}

// catchUp reads the recent changes up to the moment's state.
func (m *Moment) catchUp(ctx context.Context) error {
	return m.recent.advance(ctx, m.reader.journal, m.state.Sequence)
}

// Rollouts returns a page of the rollouts, with their estimates.
func (m *Moment) Rollouts(ctx context.Context, page query.Page) (*client.List[client.Rollout], error) {
	list, err := query.Rollouts(m.read(), page)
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
	r, err := query.Rollout(m.read(), name)
	if err == nil {
		r.Estimate = m.estimate(ctx, r)
	}
	return r, err
}

// Nodes returns a page of a rollout's nodes.
func (m *Moment) Nodes(rollout string, page query.Page) (*client.List[client.Node], error) {
	list, err := query.Nodes(m.read(), rollout, page)
	if err == nil {
		list.View = m.View()
	}
	return list, err
}

// Node returns where a node stands in each rollout, what it waits for there, and how it got there.
func (m *Moment) Node(ctx context.Context, name string) (*client.NodeDetail, error) {
	// If the journal cannot be read, the node is still explained from the state.
	readErr := m.catchUp(ctx)
	detail, err := query.Node(m.read(), name, func(rollout, node string) []query.Change {
		return m.recent.changes(key{rollout, node}, m.state.Sequence)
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

// NodeBudgets returns a page of the NodeBudgets.
func (m *Moment) NodeBudgets(page query.Page) (*client.List[client.NodeBudget], error) {
	list, err := query.NodeBudgets(m.state, page)
	if err == nil {
		list.At = m.at
	}
	return list, err
}

// NodeBudget returns how much of one NodeBudget is used.
func (m *Moment) NodeBudget(name string) (client.NodeBudget, error) {
	return query.NodeBudget(m.state, name)
}
