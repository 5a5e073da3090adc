package wait

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
)

// quietLimit is how long a rollout must stay the same before a caller who may not read the Lease is told so.
const quietLimit = time.Minute

// reliance is how much a wait depends on the controller.
type reliance int

const (
	// never is a DaemonSet whose pods Kubernetes replaces.
	never reliance = iota
	// perhaps is a DaemonSet with OnDelete, whose pods rollbook or anyone else may replace.
	perhaps
	// always is a NodeRollout.
	always
)

// ControllerCheck adds to a wait's reports that the controller is not running. A status
// cannot show that, because it stays as it is both then and while nothing happens.
type ControllerCheck struct {
	check func(context.Context) live.Health
	// rollout has been the same since changed.
	rollout client.Rollout
	changed time.Time
}

// NewControllerCheck sends no request.
func NewControllerCheck(cfg *rest.Config) (*ControllerCheck, error) {
	c, err := newCluster(cfg)
	if err != nil {
		return nil, err
	}
	return &ControllerCheck{check: live.NewController(c.CoordinationV1()).Check}, nil
}

// AddTo returns the report with its Warning. Call it regularly, also if the report has not changed.
func (c *ControllerCheck) AddTo(ctx context.Context, s Report) Report {
	if s.reliance == never || s.reliance == perhaps && s.Outcome != "" {
		return s
	}
	if !reflect.DeepEqual(s.Rollout, c.rollout) {
		c.rollout, c.changed = s.Rollout, time.Now()
	}
	switch health := c.check(ctx); {
	case s.reliance == perhaps && health.NeverRan:
	case s.reliance == always && (ctx.Err() != nil || time.Since(c.changed) >= quietLimit):
		s.Warning = cmp.Or(health.Outage, health.Unknown)
	default:
		s.Warning = health.Outage
	}
	return s
}
