package lease

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Namespace and Name are fixed, so that two installations in one cluster compete for the same Lease.
const (
	Namespace = "kube-system"
	Name      = "rollbook"
)

const (
	duration       = 15 * time.Second
	renewDeadline  = 10 * time.Second
	retryPeriod    = 2 * time.Second
	requestTimeout = 4 * time.Second
)

// Lease is this process's side of the leader election.
type Lease struct {
	lock         *lock
	log          *slog.Logger
	failing      atomic.Bool
	everLed      atomic.Bool
	etcdRestored atomic.Bool
}

// New returns a Lease that is not held.
func New(config *rest.Config, identity string, log *slog.Logger) (*Lease, error) {
	client, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	l := &Lease{log: log}
	l.lock = &lock{client: client.Leases(Namespace), identity: identity, onResult: l.logFailure, onRestore: l.noteRestore}
	return l, nil
}

func (l *Lease) noteRestore() {
	l.etcdRestored.Store(true)
	// The backup may name an earlier process as the holder. That one has not taken the Lease from this one.
	l.everLed.Store(false)
}

// TakeEtcdRestored reports whether the Lease has shown a restore of etcd since the last call.
func (l *Lease) TakeEtcdRestored() bool { return l.etcdRestored.Swap(false) }

// logFailure logs only the first of consecutive failures. A nil err ends the series.
func (l *Lease) logFailure(err error) {
	switch {
	case err == nil:
		l.failing.Store(false)
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || l.failing.Swap(true):
	case apierrors.IsForbidden(err):
		l.log.Error("may not use the Lease; grant get, create and update on leases.coordination.k8s.io in namespace "+Namespace, "error", err)
	case apierrors.IsInvalid(err):
		l.log.Error("the API server refuses to update the Lease "+l.lock.Describe()+"; delete it with: kubectl -n "+Namespace+" delete lease "+Name, "error", err)
	default:
		l.log.Warn("cannot reach the Lease; still trying", "error", err)
	}
}

// Held reports whether the Lease was renewed so recently that no one else can have taken it. Writes
// may be sent only while it is true.
func (l *Lease) Held() bool {
	l.lock.mu.Lock()
	defer l.lock.mu.Unlock()
	return !l.lock.renewed.IsZero() && since(l.lock.renewed) < renewDeadline
}

// OtherHolder returns the identity of the other process that holds the Lease, or "".
func (l *Lease) OtherHolder() string {
	if holder := l.lock.holder(); holder != l.lock.identity {
		return holder
	}
	return ""
}

// Recorded returns the annotation in which the last holder left its head, for ParseHead. Call it before Record.
func (l *Lease) Recorded() (annotation string, found bool) {
	l.lock.mu.Lock()
	defer l.lock.mu.Unlock()
	if l.lock.lease != nil {
		annotation, found = l.lock.lease.Annotations[headKey]
	}
	return annotation, found
}

// Record makes every later renewal write the journal's head to the Lease.
func (l *Lease) Record(head func() Head) {
	l.lock.mu.Lock()
	defer l.lock.mu.Unlock()
	l.lock.head = head
}

// Lead calls term each time the Lease is acquired, with a context that is cancelled if the Lease is not
// renewed in time, or shows that etcd was restored.
// It returns when ctx is cancelled, when term fails, or when another process takes the Lease from this one.
func (l *Lease) Lead(ctx context.Context, term func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var takenOver atomic.Pointer[error]
	for ctx.Err() == nil {
		err := l.elect(ctx, term, func(holder string) {
			switch {
			case holder == "" || holder == l.lock.identity:
			case l.everLed.Load() && l.OtherHolder() == holder:
				err := fmt.Errorf("%.200q has taken the Lease %s/%s from this process; run only one rollbook for a cluster", holder, Namespace, Name)
				takenOver.Store(&err)
				end(err)
			default:
				l.log.Info("another rollbook holds the Lease; sending nothing until it is free", "holder", fmt.Sprintf("%.200s", holder), "lease", l.lock.Describe())
			}
		})
		if err != nil {
			return err
		}
	}
	if err := takenOver.Load(); err != nil {
		return *err
	}
	return nil
}

// elect runs one election, and calls term if this process wins.
func (l *Lease) elect(ctx context.Context, term func(context.Context) error, seen func(holder string)) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l.lock, LeaseDuration: duration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { won <- leading },
			OnStoppedLeading: func() {},
			OnNewLeader:      seen,
		},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	l.lock.beginElection(cancel)
	over := make(chan struct{})
	defer func() { cancel(); <-over }()
	go func() { defer close(over); elector.Run(ctx) }()
	select {
	case leading := <-won:
		l.everLed.Store(true)
		return term(leading)
	case <-over:
		return nil
	}
}

// Release writes the last head to the Lease and gives it up, so that the next process need not wait.
func (l *Lease) Release(ctx context.Context) error {
	if !l.Held() {
		return nil
	}
	// Read the Lease first, because the last renewal may have landed even though it was cancelled.
	record, _, err := l.lock.Get(ctx)
	if err != nil || record.HolderIdentity != l.lock.identity {
		return err
	}
	return l.lock.Update(ctx, resourcelock.LeaderElectionRecord{
		LeaseDurationSeconds: 1, AcquireTime: record.AcquireTime, RenewTime: record.RenewTime, LeaderTransitions: record.LeaderTransitions,
	})
}
