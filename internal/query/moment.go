package query

import (
	"context"
	"time"

	"github.com/rollbook/rollbook/api/client"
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
	view := viewOf(m.state)
	view.At = m.at
	return view
}

// recall brings the chronicle up to the state.
func (m *Moment) recall(ctx context.Context) error {
	return m.chronicle.advance(ctx, m.reader.journal, m.state.Sequence)
}

// Rollouts returns a page of the rollouts, with their estimates.
func (m *Moment) Rollouts(ctx context.Context, page Page) (*client.List[client.Rollout], error) {
	list, err := listRollouts(m.state, page)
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
	r, err := Rollout(m.state, name)
	if err == nil {
		r.Estimate = m.estimate(ctx, r)
	}
	return r, err
}

// Nodes returns a page of a rollout's nodes.
func (m *Moment) Nodes(rollout string, page Page) (*client.List[client.Node], error) {
	list, err := Nodes(m.state, rollout, page)
	if err == nil {
		list.View = m.View()
	}
	return list, err
}
