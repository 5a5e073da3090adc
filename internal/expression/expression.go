// Package expression compiles and evaluates the CEL of an objects gate, with the libraries that Kubernetes offers.
package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
)

const (
	// maxCost is the limit for one object, and maxTotalCost for all together. Kubernetes has the same for one rule and for one request.
	maxCost      = 1_000_000
	maxTotalCost = 10_000_000
	// Each computed key can double the size of a type, as in list.map(x, {x: x}), and the type checker cannot be interrupted.
	maxComputedKeys = 8
)

// ErrTotalCost means that no further object can be evaluated.
var ErrTotalCost = errors.New("the expression is past the cost limit of 10,000,000 for all objects together; simplify it, or narrow the gate")

// The version is fixed, so that an update of the library does not change which expressions compile.
var newEnv = sync.OnceValues(func() (*cel.Env, error) {
	base := environment.MustBaseEnvSet(version.MajorMinor(1, 34)).NewExpressionsEnv()
	return base.Extend(cel.Variable("object", cel.MapType(cel.StringType, cel.DynType)))
})

// Expression is for one pass over a gate's objects, because it adds up their cost. It is not safe for concurrent use.
type Expression struct {
	program cel.Program
	// keys are the field names and strings that are written in the expression.
	keys map[string]bool
	cost uint64
}

// Compile returns an error if the text is not CEL, or cannot give a bool.
func Compile(text string) (*Expression, error) {
	env, err := newEnv()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	written, computed := keysOf(parsed)
	if computed > maxComputedKeys {
		return nil, fmt.Errorf("is past the limit of %d map entries whose key is not a constant", maxComputedKeys)
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must give a bool, but its type is %s", result)
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(100))
	if err != nil {
		return nil, fmt.Errorf("does not compile: %w", err)
	}
	return &Expression{program: program, keys: written}, nil
}

// firstIssue fits on one line. The library's own text draws the expression with an arrow under it.
func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.TrimSuffix(first.Message, " (in container '')")
	if at := first.Location; at.Line() > 0 {
		return fmt.Errorf("does not compile at line %d, column %d: %s", at.Line(), at.Column()+1, message)
	}
	return errors.New("does not compile: " + message)
}

// keysOf returns the field names and strings in an expression, and counts the entries of its maps whose key is not a constant.
func keysOf(parsed *cel.Ast) (written map[string]bool, computed int) {
	written = map[string]bool{}
	ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.SelectKind:
			written[e.AsSelect().FieldName()] = true
		case ast.LiteralKind:
			if text, ok := e.AsLiteral().(types.String); ok {
				written[string(text)] = true
			}
		case ast.MapKind:
			for _, entry := range e.AsMap().Entries() {
				if entry.AsMapEntry().Key().Kind() != ast.LiteralKind {
					computed++
				}
			}
		}
	}))
	return written, computed
}

// Holds evaluates the expression for one object. The text of its error contains none of the object's values.
func (e *Expression) Holds(ctx context.Context, object map[string]any) (bool, error) {
	result, details, err := e.program.ContextEval(ctx, map[string]any{"object": object})
	if cost := details.ActualCost(); cost != nil {
		e.cost += min(*cost, maxCost)
	}
	switch {
	case e.cost > maxTotalCost:
		return false, ErrTotalCost
	case err != nil:
		return false, errors.New(e.describe(err))
	}
	holds, isBool := result.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("the result has the type %s, not bool", result.Type().TypeName())
	}
	return bool(holds), nil
}

// describe returns a fixed text for each kind of error, because CEL's own can quote a value. Even a missing key can be one, as in a[b].
func (e *Expression) describe(err error) string {
	cancelled, isCancelled := errors.AsType[interpreter.EvalCancelledError](err)
	key, isMissing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case isCancelled && cancelled.Cause == interpreter.CostLimitExceeded:
		return "it is past the cost limit of 1,000,000 for one object"
	case isMissing && e.keys[key]:
		return "the field " + key + " is missing; if it may be, test for it with has()"
	case isMissing:
		return "a key that it looks up is missing"
	case strings.HasPrefix(err.Error(), "no such overload"):
		return "a value has another type than it expects"
	case strings.HasPrefix(err.Error(), "index out of bounds"):
		return "an index is past the end of a list"
	}
	return "a function or an operator cannot use a value that it was given"
}
