package slim

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPodsShareLabelsOnlyWhenTheyAreEqual(t *testing.T) {
	// There are more label sets than slots, so some collide.
	for i := range 2 * len(recentLabels) {
		byKey := map[string]string{"app": strconv.Itoa(i / 2), "tier" + strconv.Itoa(i%2): ""}
		first, second := podLabels(byKey), podLabels(byKey)
		require.Equal(t, labels(byKey), first)
		require.Same(t, &first[0], &second[0])
	}
	require.Nil(t, podLabels(nil))
}
