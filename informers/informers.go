package informers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
	// watchSeconds is when the server ends each watch. One that lasts longer is on a dead connection.
	watchSeconds = 300
	// openTimeout limits how long it takes to open a watch, during which its kind still counts as synced.
	openTimeout = 20 * time.Second
	firstDelay  = 100 * time.Millisecond
	maxDelay    = 5 * time.Second
	// optionalDelay is the pause between attempts at an optional kind that is forbidden or not served.
	optionalDelay = 15 * time.Second
	// maxEmptyWatches is how many watches in a row may end at once, without an event, before the kind counts as not synced.
	maxEmptyWatches = 3
)

// Options narrow what is watched. The zero value watches all that rollbook needs.
type Options struct {
	// Namespace limits the namespaced kinds to one namespace.
	Namespace string
	// JobNamespace is where rollbook's Jobs are.
	JobNamespace string
	// Without are kinds to leave out.
	Without []event.Kind
	// PodAnnotations are recorded besides those that the watched rollouts name. Each is key=value.
	PodAnnotations []string
	// BeforeList, if set, is called before each list. It must return only once every other read or
	// write of the cluster that has begun is reported, so that the list is known to be newer.
	BeforeList func()
}

// Run lists and watches until ctx ends. report is called from one goroutine for each kind, and may block.
func Run(ctx context.Context, config *rest.Config, o Options, report func([]event.Input)) error {
	all, err := sources(config, o)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	annotations := newPodAnnotations(o)
	for _, s := range all {
		i := informer{source: s, report: report, beforeList: o.BeforeList}
		switch s.kind {
		case event.Rollouts:
			i.report = func(inputs []event.Input) {
				report(inputs)
				annotations.noteRollouts(inputs)
			}
		case event.Pods:
			i.annotations = annotations
		}
		running.Go(func() { i.run(ctx) })
	}
	running.Wait()
	return nil
}

type informer struct {
	source
	report     func([]event.Input)
	beforeList func()
	// annotations is set for pods, and recorded has those of the present list and watch.
	annotations *podAnnotations
	recorded    []string
}

func (i informer) run(ctx context.Context) {
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		began := time.Now()
		err := i.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > maxDelay {
			delay = firstDelay
		}
		retryAfter, _ := apierrors.SuggestsClientDelay(err)
		pause := max(delay, time.Duration(retryAfter)*time.Second)
		view := &event.View{Kind: i.kind, Forbidden: apierrors.IsForbidden(err), Detail: slim.Text(err.Error())}
		optional := !i.kind.Required()
		if optional && (view.Forbidden || apierrors.IsNotFound(err)) {
			pause = optionalDelay
		}
		switch {
		case optional && apierrors.IsNotFound(err):
			// A cluster that does not serve the kind has no objects of it.
			i.report([]event.Input{{Body: &event.View{Kind: i.kind, Synced: true, NotServed: true}}})
		case i.kind == event.CreateFailures && !view.Forbidden:
			// Watches of Events expire routinely, and no decision depends on them, so this is not reported.
		default:
			i.report([]event.Input{{Body: view}})
		}
		select {
		case <-time.After(wait.Jitter(pause, 0.2)):
		case <-ctx.Done():
			return
		}
	}
}

// follow is listAndWatch, but for pods it also returns when their facts need another annotation.
func (i informer) follow(ctx context.Context) error {
	if i.annotations == nil {
		return i.listAndWatch(ctx)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	i.recorded = i.annotations.forNextList(ctx, end)
	i.fact = factOf(func(p *corev1.Pod) *event.Pod { return slim.AnnotatedPod(p, i.recorded) })
	err := i.listAndWatch(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// listAndWatch lists the kind and then watches it. It returns when it may have missed a change.
func (i informer) listAndWatch(ctx context.Context) error {
	if i.beforeList != nil {
		i.beforeList()
	}
	i.report([]event.Input{{Listing: i.kind}})
	version, listed, err := i.listAll(ctx)
	if err != nil {
		return err
	}
	// Report the kind as synced only when a watch is open, because RBAC may allow list and forbid watch.
	opened := func(context.Context) error {
		i.report([]event.Input{{Body: &event.View{Kind: i.kind, Synced: true, Annotations: i.recorded}, Listed: listed}})
		return nil
	}
	resumed := func(ctx context.Context) error { return i.checkReached(ctx, version) }
	for empty := 0; empty < maxEmptyWatches; {
		began, from := time.Now(), version
		if version, err = i.watchOnce(ctx, from, opened); err != nil {
			return err
		}
		// Later watches resume, and must first check that etcd has not gone back.
		opened = resumed
		if empty++; version != from || time.Since(began) > time.Second {
			empty = 0
		}
	}
	return errors.New("the API server keeps closing the watch")
}

// checkReached returns an error if the cluster is behind a version that it has reported before, as it is after
// etcd is restored from a backup. The API server accepts a watch from such a version, and sends nothing on it.
func (i informer) checkReached(ctx context.Context, version string) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	// With a selector, the API server might read every object to find the first match.
	page, err := i.list(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	list, err := meta.ListAccessor(page)
	if err != nil {
		return err
	}
	// A version that is not a number cannot be compared, and gives 0.
	if order, _ := resourceversion.CompareResourceVersion(list.GetResourceVersion(), version); order < 0 {
		return fmt.Errorf("the resourceVersion has gone back from %s to %s, as after a restore of etcd", version, list.GetResourceVersion())
	}
	return nil
}

func (i informer) listAll(ctx context.Context) (version string, listed map[event.UID]struct{}, err error) {
	listed = map[event.UID]struct{}{}
	for options := (metav1.ListOptions{FieldSelector: i.fields, LabelSelector: i.labels, Limit: pageSize}); ; {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := i.list(pageCtx, options)
		cancel()
		if err != nil {
			return "", nil, err
		}
		var inputs []event.Input
		err = meta.EachListItem(page, func(o runtime.Object) error {
			in, _, err := i.input(o, false)
			if fact, seen := in.Body.(event.Object); seen {
				listed[fact.Identity().UID] = struct{}{}
				inputs = append(inputs, in)
			}
			return err
		})
		list, listErr := meta.ListAccessor(page)
		if err = errors.Join(err, listErr); err != nil {
			return "", nil, err
		}
		i.report(inputs)
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return list.GetResourceVersion(), listed, nil
		}
	}
}

// watchOnce runs one watch, and returns the version to resume from. It calls opened before the first event.
func (i informer) watchOnce(ctx context.Context, version string, opened func(context.Context) error) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, (watchSeconds+30)*time.Second)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	tooSlow := time.AfterFunc(openTimeout, func() { fail(fmt.Errorf("the API server did not open the watch within %s", openTimeout)) })
	w, err := i.watch(context.WithValue(ctx, cancelKey{}, fail), metav1.ListOptions{
		FieldSelector: i.fields, LabelSelector: i.labels,
		ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds)),
	})
	tooSlow.Stop()
	if err == nil {
		defer w.Stop()
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return "", err
	}
	if err := opened(ctx); err != nil {
		return "", err
	}
	for change := range w.ResultChan() {
		if change.Type == watch.Error {
			return "", apierrors.FromObject(change.Object)
		}
		var in event.Input
		if in, version, err = i.input(change.Object, change.Type == watch.Deleted); err != nil {
			return "", err
		}
		if change.Type != watch.Bookmark {
			i.report([]event.Input{in})
		}
	}
	return version, ctx.Err()
}

// input turns an object into a fact. An object that package slim ignores is reported as gone,
// because an earlier version of it may be in the state.
func (i informer) input(o runtime.Object, deleted bool) (in event.Input, version string, err error) {
	object, err := meta.Accessor(o)
	if err != nil {
		return in, "", err
	}
	in.Body = &event.Gone{Kind: i.kind, Ref: slim.Ref(object)}
	if !deleted {
		if fact := i.fact(o); fact != nil {
			in.Body = fact
		}
	}
	if i.kind == event.Nodes || i.kind == event.Rollouts || i.kind == event.Jobs {
		in.Version = slim.Version(object)
	}
	return in, object.GetResourceVersion(), nil
}
