package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// lock is a resourcelock.Interface like client-go's LeaseLock. It also writes the head and the
// endpoint as annotations, and remembers when it last renewed.
type lock struct {
	client   coordinationclient.LeaseInterface
	identity string
	onResult func(error)
	// onRestore is called when the Lease is older than it was before.
	onRestore func()

	mu      sync.Mutex
	lease   *coordinationv1.Lease
	renewed time.Time
	// endElection ends the present election, and with it the term.
	endElection context.CancelFunc
	// head is nil until the head already on the Lease has been compared with the journal, so that
	// it is not overwritten before then.
	head     func() Head
	endpoint func() Endpoint
}

func (l *lock) Identity() string   { return l.identity }
func (l *lock) Describe() string   { return Namespace + "/" + Name }
func (l *lock) RecordEvent(string) {}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := l.client.Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		l.onResult(err)
		return nil, nil, err
	}
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	// A holder stops acting before duration has passed without a renewal, so a longer wait would only let a garbled number block every start.
	record.LeaseDurationSeconds = min(record.LeaseDurationSeconds, int(duration.Seconds()))
	// The next holder adds one, and the API server would refuse the overflow.
	record.LeaderTransitions = min(record.LeaderTransitions, math.MaxInt32-1)
	l.mu.Lock()
	l.remember(lease)
	if record.HolderIdentity != l.identity {
		l.renewed = time.Time{}
	}
	l.mu.Unlock()
	raw, err := json.Marshal(record)
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: Name}}, record)
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	l.mu.Lock()
	lease := l.lease.DeepCopy()
	l.mu.Unlock()
	if lease == nil {
		return errors.New("the Lease has not been read")
	}
	return l.write(ctx, lease, record)
}

func (l *lock) write(ctx context.Context, lease *coordinationv1.Lease, record resourcelock.LeaderElectionRecord) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease.Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
	l.mu.Lock()
	head, endpoint := l.head, l.endpoint
	l.mu.Unlock()
	// Marshalling structs of strings and numbers cannot fail.
	if head != nil {
		text, _ := json.Marshal(head())
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, headKey, string(text))
	} else if text := lease.Annotations[headKey]; len(text) > maxHeadSize {
		// It stays garbled for the comparison, but leaves room for the endpoint within the limit on annotations.
		lease.Annotations[headKey] = fmt.Sprintf("%.*s...", maxHeadSize, text)
	}
	delete(lease.Annotations, endpointKey)
	if endpoint != nil {
		text, _ := json.Marshal(endpoint())
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, endpointKey, string(text))
	}
	sent := time.Now()
	if lease.ResourceVersion == "" {
		lease, err = l.client.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.client.Update(ctx, lease, metav1.UpdateOptions{})
	}
	l.onResult(err)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.renewed.IsZero() && since(l.renewed) > duration {
		// The process was frozen for so long that the Lease ran out. The elector would go on as if nothing had happened.
		l.endElection()
	}
	l.remember(lease)
	l.renewed = sent
	return nil
}

// beginElection must be called before each election's first request.
func (l *lock) beginElection(end context.CancelFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endElection, l.renewed = end, time.Time{}
}

// remember keeps the Lease as it was read or written. The caller must hold mu.
//
// A restore of etcd takes the Lease's resourceVersion back, unless the backup is from after the last renewal. That holds even if
// no watch breaks and the cluster's revision is higher than before. The term then ends, and the next one lists everything again.
func (l *lock) remember(lease *coordinationv1.Lease) {
	if l.lease != nil {
		// A version that is not a number cannot be compared, and gives 0.
		if order, _ := resourceversion.CompareResourceVersion(lease.ResourceVersion, l.lease.ResourceVersion); order < 0 {
			l.onRestore()
			l.endElection()
		}
	}
	l.lease = lease
}

// since is time.Since by whichever clock says more. The monotonic clock may stand still while a machine is suspended.
func since(t time.Time) time.Duration { return max(time.Since(t), time.Since(t.Round(0))) }

// holder returns who held the Lease when it was last read or written.
func (l *lock) holder() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lease == nil || l.lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *l.lease.Spec.HolderIdentity
}
