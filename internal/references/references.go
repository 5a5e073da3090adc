// Package references checks that the credentials and the kinds of object that a rollout names are there.
//
// The controller and rollbook plan share it, so that they say the same. They differ in how they
// can find out about rollbook's files and rights.
package references

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rollbook/rollbook/internal/objects"
	"github.com/rollbook/rollbook/internal/slim"
)

// Missing is a reference that rollbook cannot use. It begins with the field, and ends with what to do.
type Missing string

func (m Missing) Error() string { return string(m) }

// Checker checks references.
type Checker struct {
	Objects objects.Client
	// Credentials returns why the reference's credentials cannot be used.
	Credentials func(slim.Reference) error
	// MayList returns an *objects.Problem if rollbook may not list the resource.
	MayList func(context.Context, objects.Resource) error
}

// Check returns the first reference that is Missing. Any other error means that it found none, but could not check all.
func (c Checker) Check(ctx context.Context, all []slim.Reference) (unknown error) {
	for _, ref := range all {
		err := c.check(ctx, ref)
		if missing, is := errors.AsType[Missing](err); is {
			return Missing(slim.Text(string(missing)))
		}
		unknown = cmp.Or(unknown, err)
	}
	return unknown
}

func (c Checker) check(ctx context.Context, ref slim.Reference) error {
	if ref.Objects == nil {
		return c.checkCredentials(ref)
	}
	resource, err := c.Objects.Find(ctx, *ref.Objects)
	if err == nil {
		err = c.MayList(ctx, resource)
	}
	if problem, is := errors.AsType[*objects.Problem](err); is {
		return Missing(ref.Field + "." + problem.Field + ": " + problem.Text)
	} else if err != nil {
		return fmt.Errorf("%s: %w", ref.Field, err)
	}
	return nil
}

func (c Checker) checkCredentials(ref slim.Reference) error {
	err := c.Credentials(ref)
	if err == nil {
		return nil
	}
	files := "token or ca.crt"
	if ref.NeedsURL {
		files = "url"
	}
	return Missing(fmt.Sprintf("%s: %v; put %s into a Secret, and name that in the chart's value credentials: {%s: SECRET}", ref.Field, err, files, ref.Credentials))
}
