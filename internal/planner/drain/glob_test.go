package drain

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"nvidia.com/gpu", "nvidia.com/gpu", true},
		{"nvidia.com/gpu", "nvidia.com/gpu.shared", false},
		{"nvidia.com/gpu*", "nvidia.com/gpu", true},
		{"nvidia.com/gpu*", "nvidia.com/gpu.shared", true},
		{"nvidia.com/gpu*", "nvidiaXcom/gpu", false},
		{"*gpu", "amd.com/gpu", true},
		{"*/mig-*gb", "nvidia.com/mig-1g.5gb", true},
		{"*/mig-*gb", "nvidia.com/mig-1g.5gb.me", false},
		{"ab*ba", "aba", false},
	} {
		require.Equal(t, c.want, glob(c.pattern, c.name), "%s on %s", c.pattern, c.name)
	}
}
