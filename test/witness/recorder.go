package witness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// reconnectAfter is short and fixed, because a change made while the watch is down gets too late a Seen time.
const reconnectAfter = 50 * time.Millisecond

// lookForCRDAfter is longer, because most clusters never get the CRD.
const lookForCRDAfter = 250 * time.Millisecond

type record = Version[*unstructured.Unstructured]

// A recorder keeps every version of the objects of one kind. It does not use an informer, because an informer relists silently
// and so hides what it missed.
type recorder struct {
	kind   string
	client dynamic.ResourceInterface
	// optional is set if the cluster need not have the kind's CRD.
	optional bool

	mu       sync.Mutex
	records  []record
	live     map[types.UID]record
	position int64
	gaps     []string
}

func revisionOf(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64) // The lab's storage is etcd, where it is a number.
	return revision
}

func (f *recorder) lacksCRD(err error) bool { return f.optional && apierrors.IsNotFound(err) }

// list records how the cluster differs from what the recorder has. seen is the time that it gives those changes.
func (f *recorder) list(ctx context.Context, seen time.Time) error {
	list, err := f.client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list %s: %w", f.kind, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	position := revisionOf(list.GetResourceVersion())
	var changes []record
	listed := map[types.UID]bool{}
	for i := range list.Items {
		object := &list.Items[i]
		listed[object.GetUID()] = true
		if revision := revisionOf(object.GetResourceVersion()); revision > f.position {
			changes = append(changes, record{Object: object, Revision: revision, Seen: seen})
		}
	}
	for uid, last := range f.live {
		if !listed[uid] {
			// The revision of the deletion is unknown. The earliest possible one keeps it before a new object of the same name.
			f.add(record{Object: last.Object, Gone: true, Revision: f.position, Seen: seen})
		}
	}
	slices.SortFunc(changes, func(a, b record) int { return cmp.Compare(a.Revision, b.Revision) })
	for _, change := range changes {
		f.add(change)
	}
	f.position = position
	return nil
}

func (f *recorder) add(r record) {
	f.records = append(f.records, r)
	if r.Gone {
		delete(f.live, r.Object.GetUID())
	} else {
		f.live[r.Object.GetUID()] = r
	}
}

// watchForever watches until ctx ends, each time from where the last watch stopped.
func (f *recorder) watchForever(ctx context.Context) {
	for {
		pause := reconnectAfter
		if err := f.watch(ctx); f.lacksCRD(err) {
			pause = lookForCRDAfter
		} else if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			f.mu.Lock()
			f.gaps = append(f.gaps, fmt.Sprintf("changes to %s after revision %d were lost: %v", f.kind, f.position, err))
			f.mu.Unlock()
			_ = f.list(ctx, time.Now()) // If it fails, the next watch expires again.
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (f *recorder) watch(ctx context.Context) error {
	f.mu.Lock()
	from := strconv.FormatInt(f.position, 10)
	f.mu.Unlock()
	watcher, err := f.client.Watch(ctx, metav1.ListOptions{ResourceVersion: from, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if event.Type == watch.Error || !ok {
			return apierrors.FromObject(event.Object)
		}
		f.mu.Lock()
		f.position = revisionOf(object.GetResourceVersion())
		if event.Type != watch.Bookmark {
			unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
			f.add(record{Object: object, Gone: event.Type == watch.Deleted, Revision: f.position, Seen: time.Now()})
		}
		f.mu.Unlock()
	}
	return nil
}

// hasReachedRevision returns an error until the recorder has everything up to the revision.
func (f *recorder) hasReachedRevision(revision int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.position < revision {
		return fmt.Errorf("the watch of %s is at revision %d, not yet %d", f.kind, f.position, revision)
	}
	return nil
}

// matchesList returns an error until the recorder has exactly the listed objects, or has passed the list's revision.
func (f *recorder) matchesList(list *unstructured.UnstructuredList) error {
	f.mu.Lock()
	same := len(f.live) == len(list.Items) && every(list.Items, func(item unstructured.Unstructured) bool {
		return f.live[item.GetUID()].Revision == revisionOf(item.GetResourceVersion())
	})
	f.mu.Unlock()
	if same {
		return nil
	}
	return f.hasReachedRevision(revisionOf(list.GetResourceVersion()))
}

// versions decodes what was recorded up to the revision, and adds the recorder's gaps to the history.
func versions[T any](f *recorder, upTo int64, h *History) ([]Version[*T], error) {
	f.mu.Lock()
	records := f.records
	h.Gaps = append(h.Gaps, f.gaps...)
	f.mu.Unlock()
	var decoded []Version[*T]
	for _, r := range records {
		if r.Revision > upTo {
			break
		}
		object := new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(r.Object.Object, object); err != nil {
			return nil, fmt.Errorf("read %s %s: %w", f.kind, r.Object.GetName(), err)
		}
		decoded = append(decoded, Version[*T]{Object: object, Gone: r.Gone, Revision: r.Revision, Seen: r.Seen})
	}
	return decoded, nil
}
