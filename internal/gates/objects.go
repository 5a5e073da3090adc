package gates

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/expression"
	"github.com/rollbook/rollbook/internal/objects"
)

func askObjects(ctx context.Context, client objects.Client, gate v1alpha1.ObjectsGate) answer {
	compiled, err := expression.Compile(gate.Expression)
	if err != nil {
		return fail("its expression " + err.Error())
	}
	var results objectResults
	resource, err := client.Find(ctx, gate)
	if err == nil {
		err = client.Each(ctx, resource, func(object *unstructured.Unstructured) error {
			holds, err := compiled.Holds(ctx, object.Object)
			if errors.Is(err, expression.ErrTotalCost) {
				return err
			}
			results.add(cache.MetaObjectToName(object).String(), holds, err)
			return ctx.Err()
		})
	}
	_, isProblem := errors.AsType[*objects.Problem](err)
	switch {
	case isProblem || errors.Is(err, expression.ErrTotalCost):
		return fail(err.Error())
	case err != nil:
		return fail("the API server did not list its objects: " + describeAPIError(ctx, err))
	}
	return results.answer(gate)
}

// objectResults sums up an expression's results.
type objectResults struct {
	matched, failed int
	// first is the first object by name that does not pass, so that the order of the list does not matter.
	first string
	// firstErr is nil if the expression is simply false for that object.
	firstErr error
}

func (r *objectResults) add(name string, holds bool, err error) {
	if r.matched++; holds {
		return
	}
	if r.failed++; r.failed == 1 || name < r.first {
		r.first, r.firstErr = name, err
	}
}

func (r *objectResults) answer(gate v1alpha1.ObjectsGate) answer {
	object := gate.Kind + " " + r.first
	if r.failed > 1 {
		object += fmt.Sprintf(" (the first of %d that do not pass)", r.failed)
	}
	switch {
	case r.matched == 0:
		return fail("there is no " + describeObjects(gate))
	case r.firstErr != nil:
		return fail("the expression fails on " + object + ": " + r.firstErr.Error())
	case r.failed > 0:
		return fail("the expression is false for " + object)
	}
	return pass("the expression is true for every " + describeObjects(gate))
}

func describeObjects(gate v1alpha1.ObjectsGate) string {
	text := gate.Kind
	if gate.Name != "" {
		text += " named " + gate.Name
	}
	if gate.Namespace != "" {
		text += " in namespace " + gate.Namespace
	}
	if gate.Selector != nil {
		if selector, err := metav1.LabelSelectorAsSelector(gate.Selector.LabelSelector()); err == nil && !selector.Empty() {
			text += " that matches " + selector.String()
		}
	}
	return text
}
