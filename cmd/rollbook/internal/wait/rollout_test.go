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

// spell is a time for which the cluster gives one answer.
type spell struct {
	answer error
	lasts  time.Duration
}

func TestARefusalAfterAGoodReadIsRetriedForAWhile(t *testing.T) {
	var c cluster
	forbidden := c.failed("rollout r", apierrors.NewForbidden(v1alpha1.Resource.GroupResource(), "r", errors.New("no role")))
	unauthorized := c.failed("rollout r", apierrors.NewUnauthorized("no such token"))
	down := c.failed("rollout r", errors.New("connection refused"))
	good, moment := spell{nil, time.Second}, refusal.Limit-time.Second
	for name, test := range map[string]struct {
		spells []spell
		want   error
		after  time.Duration
	}{
		"a restart":           {[]spell{good, {down, time.Hour}, {forbidden, moment}}, nil, time.Second + time.Hour + moment},
		"two restarts":        {[]spell{good, {forbidden, moment}, {down, time.Second}, {forbidden, moment}}, nil, 2*time.Second + 2*moment},
		"a 401":               {[]spell{good, {unauthorized, time.Hour}}, nil, time.Second + time.Hour},
		"a right taken away":  {[]spell{good, {forbidden, time.Hour}}, forbidden, time.Second + refusal.Limit},
		"a right never given": {[]spell{{forbidden, time.Hour}}, forbidden, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := follow(t.Context(), func(context.Context) (Sight, error) {
				left := time.Since(began)
				for _, s := range test.spells {
					if left -= s.lasts; left < 0 {
						return Sight{}, s.answer
					}
				}
				return Sight{Outcome: Complete}, nil
			}, func(Sight) {})
			assert.Equal(t, test.want, err, name)
			assert.Equal(t, test.after, time.Since(began), name)
		})
	}
}
