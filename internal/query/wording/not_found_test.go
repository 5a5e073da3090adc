package wording

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnknownNameSuggestsTheNearest(t *testing.T) {
	names := []string{"cp-1", "gpu-07", "gpu-17", "ip-10-0-3-7.ec2.internal", "ip-10-0-3-71.ec2.internal"}
	for typed, want := range map[string]string{
		"gpu-o7": "gpu-07", "GPU-17": "gpu-17", "gpu17": "gpu-17", "node/cp-1": "cp-1", "ip-10-0-3-71": "ip-10-0-3-71.ec2.internal", "cp-1.example": "cp-1",
	} {
		assert.Equal(t, want, Nearest(typed, names), typed)
	}
	assert.Contains(t, NoSuchRollout("ofde", []string{"gpu", "ofed"}), "the nearest name is ofed")
}
