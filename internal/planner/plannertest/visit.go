package plannertest

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Stage is a part of the planner that decides something about a node.
type Stage func(*node.View, *node.Desired)

// View returns Node as Rollout sees it now.
func (c *Cluster) View() *node.View {
	was := cmp.Or(c.Progress.Get(c.Rollout.Name, c.Node.Name), &event.Progress{})
	v := node.NewView(c.State, c.Rollout, c.Node, was, c.Watches)
	if c.Select != nil {
		v.Selection = c.Select(v)
	}
	return v
}

// Visit runs a stage on Node, and stores the row that it wants for the next visit.
// The test fails if the stage has changed the view, or anything that the state shares with its readers.
func (c *Cluster) Visit(stage Stage) *node.Desired {
	c.t.Helper()
	v := c.View()
	d := node.NewDesired(v)
	view, shared := c.encode(v.Selection, v.Policy, v.Holder, v.Was), c.Dump()
	stage(v, d)
	require.Equal(c.t, view, c.encode(v.Selection, v.Policy, v.Holder, v.Was), "a stage must not change the view")
	require.Equal(c.t, shared, c.Dump(), "a stage must not change the state")
	c.PutProgress(new(d.Row))
	return d
}

// Continue is Visit for a stage that package claim calls. It is handed the last visit's timers and a copy of the claim's entry.
func (c *Cluster) Continue(stage Stage) *node.Desired {
	c.t.Helper()
	return c.Visit(func(v *node.View, d *node.Desired) {
		if d.Row.Work = v.Was.Work; v.Holder != nil {
			d.Holder, d.Row.Work.Claim = new(*v.Holder), ClaimID
		}
		stage(v, d)
	})
}

// Dump returns the state's objects, rows and commands, and what is known of the rollout, as a text to compare.
func (c *Cluster) Dump() string {
	r := c.Rollout
	text := c.encode(slices.Collect(c.Progress.All()), slices.Collect(c.Commands()), r.Target, r.Conditions, r.Waves, r.ControlState)
	for _, kind := range event.Kinds {
		text += c.encode(slices.Collect(c.Objects(kind)))
	}
	return text
}

func (c *Cluster) encode(values ...any) string {
	text, err := json.MarshalIndent(values, "", " ")
	require.NoError(c.t, err)
	return string(text)
}

// Commands describes each command as its action and the name of its object, like "Evict web".
func Commands(commands []*event.Command) (described []string) {
	for _, c := range commands {
		described = append(described, string(c.Action)+" "+c.Object.Name)
	}
	return described
}

// Names returns the names of the objects.
func Names[T interface{ Identity() event.Ref }](objects []T) (names []string) {
	for _, o := range objects {
		names = append(names, o.Identity().Name)
	}
	return names
}
