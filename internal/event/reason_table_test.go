package event

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCodeHasARowInTheTable(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "reason.go", nil, 0)
	require.NoError(t, err)
	var declared []Code
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Code" {
			value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			declared = append(declared, Code(value))
		}
	}
	assert.ElementsMatch(t, declared, slices.Collect(maps.Keys(reasons)))
}

func TestSomeReasonsBlockOnlyWithCertainDetails(t *testing.T) {
	for reason, want := range map[Reason]bool{
		{Code: DisruptionBudget}:                        true,
		{Code: Evicting}:                                false,
		{Code: PodNotReady}:                             false,
		{Code: PodNotReady, Detail: "ImagePullBackOff"}: true,
		{Code: ValidatorStale}:                          true,
		{Code: ValidatorStale, Via: "DaemonSet"}:        false,
		{Code: "FromALaterRelease", Detail: "text"}:     false,
	} {
		assert.Equal(t, want, reason.Blocks(), "%+v", reason)
	}
}
