//go:build nodes

package nodes_test

import (
	"context"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// watchVersions starts a watch, and returns a function that lists every version of an object that it has seen so far.
func watchVersions[T metav1.Object](c *cluster, start func(context.Context, metav1.ListOptions) (watch.Interface, error), selector string) func() []T {
	c.t.Helper()
	watcher, err := start(c.t.Context(), metav1.ListOptions{LabelSelector: selector})
	c.must(err)
	var (
		mu       sync.Mutex
		versions []T
	)
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(T); ok {
				mu.Lock()
				versions = append(versions, object)
				mu.Unlock()
			}
		}
	}()
	return func() []T {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(versions)
	}
}

// revision orders the versions of objects of any kind, since all are stored in one etcd.
func (c *cluster) revision(object metav1.Object) int {
	c.t.Helper()
	number, err := strconv.Atoi(object.GetResourceVersion())
	c.must(err)
	return number
}
