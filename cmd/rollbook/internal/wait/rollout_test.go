package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/refusal"
)

// period is a time for which the cluster gives the same answer.
type period struct {
	answer error
	lasts  time.Duration
}

func TestARefusalAfterAGoodReadIsRetriedForAWhile(t *testing.T) {
	var c cluster
	forbidden := c.failed("rollout r", apierrors.NewForbidden(v1alpha1.Resource.GroupResource(), "r", errors.New("no role")))
	unauthorized := c.failed("rollout r", apierrors.NewUnauthorized("no such token"))
	down := c.failed("rollout r", errors.New("connection refused"))
	good, moment := period{nil, time.Second}, refusal.Limit-time.Second
	for name, test := range map[string]struct {
		periods []period
		want    error
		after   time.Duration
	}{
		"a restart":           {[]period{good, {down, time.Hour}, {forbidden, moment}}, nil, time.Second + time.Hour + moment},
		"two restarts":        {[]period{good, {forbidden, moment}, {down, time.Second}, {forbidden, moment}}, nil, 2*time.Second + 2*moment},
		"a 401":               {[]period{good, {unauthorized, time.Hour}}, nil, time.Second + time.Hour},
		"a right taken away":  {[]period{good, {forbidden, time.Hour}}, forbidden, time.Second + refusal.Limit},
		"a right never given": {[]period{{forbidden, time.Hour}}, forbidden, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := follow(t.Context(), func(context.Context) (Report, error) {
				left := time.Since(began)
				for _, s := range test.periods {
					if left -= s.lasts; left < 0 {
						return Report{}, s.answer
					}
				}
				return Report{Outcome: Complete}, nil
			}, func(Report) {})
			assert.Equal(t, test.want, err, name)
			assert.Equal(t, test.after, time.Since(began), name)
		})
	}
}
