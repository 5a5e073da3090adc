package objects

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const (
	maxObjects = 10_000
	perPage    = 500
)

// Probe asks for one object, to find out whether the client may list them.
func (c Client) Probe(ctx context.Context, r Resource) error {
	page, err := c.openPage(ctx, r, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	return page.Close()
}

// Each calls visit for each of the gate's objects, and stops at the first error. It holds one object in memory at a time.
func (c Client) Each(ctx context.Context, r Resource, visit func(*unstructured.Unstructured) error) error {
	tooMany := &Problem{"selector", fmt.Sprintf("the objects of kind %s are past the limit of 10,000; narrow the gate with namespace or selector", r.Gate.Kind)}
	options := metav1.ListOptions{Limit: perPage}
	var count int64
	for more := true; more; more = options.Continue != "" {
		page, err := c.openPage(ctx, r, options)
		if err != nil {
			return err
		}
		meta, err := readList(page, func(object *unstructured.Unstructured) error {
			if count++; count > maxObjects {
				return tooMany
			}
			// The items of a built-in kind's list lack these two fields.
			object.SetGroupVersionKind(r.GroupVersion().WithKind(r.Gate.Kind))
			return visit(object)
		})
		_ = page.Close()
		switch {
		case err != nil:
			return err
		case meta.RemainingItemCount != nil && count+*meta.RemainingItemCount > maxObjects:
			return tooMany
		}
		options.Continue = meta.Continue
	}
	return nil
}

func (c Client) openPage(ctx context.Context, r Resource, options metav1.ListOptions) (io.ReadCloser, error) {
	if r.Gate.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, r.Gate.Name).String()
	}
	if r.Gate.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(r.Gate.Selector.LabelSelector())
		if err != nil {
			return nil, &Problem{"selector", err.Error()}
		}
		options.LabelSelector = selector.String()
	}
	page, err := c.rest.Get().AbsPath(pathOf(r.GroupVersion())).Namespace(r.Gate.Namespace).Resource(r.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if apierrors.IsForbidden(err) {
		return nil, r.Forbidden()
	}
	return page, err
}

// readList decodes a list item by item. client-go would hold a whole page, which can be hundreds of MiB.
func readList(body io.Reader, visit func(*unstructured.Unstructured) error) (meta metav1.ListMeta, err error) {
	d := json.NewDecoder(body)
	if err := expect(d, '{'); err != nil {
		return meta, err
	}
	for d.More() {
		key, err := d.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = d.Decode(&meta)
		case key == "items":
			err = readItems(d, visit)
		default:
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return meta, err
		}
	}
	return meta, expect(d, '}')
}

func readItems(d *json.Decoder, visit func(*unstructured.Unstructured) error) error {
	// An empty list can have null for its items.
	if first, err := d.Token(); err != nil || first == nil {
		return err
	}
	for d.More() {
		var item json.RawMessage
		if err := d.Decode(&item); err != nil {
			return err
		}
		// Unlike encoding/json, this keeps whole numbers as integers, as CEL has them in Kubernetes.
		var object unstructured.Unstructured
		if err := utiljson.Unmarshal(item, &object.Object); err != nil {
			return err
		}
		if err := visit(&object); err != nil {
			return err
		}
	}
	return expect(d, ']')
}

func expect(d *json.Decoder, want json.Delim) error {
	token, err := d.Token()
	if err == nil && token != want {
		return errors.New("the reply is not a list")
	}
	return err
}
