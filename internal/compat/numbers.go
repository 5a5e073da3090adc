package compat

import (
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// noTimeout replaces an unlimited timeout, which a rollout cannot have.
	noTimeout = 365 * 24 * time.Hour
	// maxDuration and maxNodes are the CRD's limits.
	maxDuration = 99_999 * time.Hour
	maxNodes    = 1_000_000
)

// timeout converts a timeout for which 0 means no limit.
func (c *conversion) timeout(field string, d time.Duration) *metav1.Duration {
	switch {
	case d == 0:
		c.warn("%s sets no limit, which a rollout must have; it is a year", field)
		d = noTimeout
	case d > maxDuration:
		c.warn("%s is longer than a rollout allows; it is a year", field)
		d = noTimeout
	}
	return &metav1.Duration{Duration: d.Round(time.Millisecond)}
}

// timeoutSeconds is timeout for a number of seconds.
func (c *conversion) timeoutSeconds(field string, seconds int64) (*metav1.Duration, error) {
	if limit := int64(math.MaxInt64 / time.Second); seconds < 0 || seconds > limit {
		return nil, fmt.Errorf("%s: %d is out of range; give from 1 to %d seconds, or 0 for no limit", field, seconds, limit)
	}
	return c.timeout(field, time.Duration(seconds)*time.Second), nil
}

// nodeCount converts a number of nodes.
func nodeCount(field string, nodes int64) (*intstr.IntOrString, error) {
	if nodes > maxNodes {
		return nil, fmt.Errorf("%s: %d is too large; give at most %d", field, nodes, maxNodes)
	}
	return new(intstr.FromInt32(int32(nodes))), nil
}

func allNodes() *intstr.IntOrString { return new(intstr.FromString("100%")) }
