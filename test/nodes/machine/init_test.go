package machine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyANodesFirstProcessBoots(t *testing.T) {
	const node, machine = "         0    1000000      65536\n", "         0          0 4294967295\n"
	assert.NoError(t, checkIsNodeInit(1, node))
	assert.Error(t, checkIsNodeInit(1, machine))
	assert.Error(t, checkIsNodeInit(4711, node))
	assert.Error(t, checkIsNodeInit(1, ""))
	assert.Error(t, checkIsNodeInit(1, node+"65536 0 1\n"))
}
