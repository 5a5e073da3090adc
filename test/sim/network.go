package sim

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/test/sim/check"
)

// request is one call to the API server.
type request struct {
	write, dryRun bool
	// kind and ref are set on the reads that a Confirm command makes.
	kind event.Kind
	ref  event.Ref
	do   func() error
	// onSend, if set, is called as the request leaves rollbook.
	onSend func()
	// etcdRestores is the world's count when the request was sent.
	etcdRestores int
}

// maxRequestDelay is how long a request can be on its way. The API server gives up on one after a minute.
const maxRequestDelay = time.Minute

var errConnection = errors.New("the connection broke")

// send carries a request to the API server and its answer back, with any faults on the way.
func (k *task) send(r request) {
	if r.write && k.injects(CrashBeforeSend) {
		k.crash()
		return
	}
	r.etcdRestores = k.etcdRestores
	var sent *check.Request
	if c := k.guard.Command; r.write {
		k.tracef("send", "%s %s of command %d", c.Action, c.Object, c.Issued)
		sent = k.checker.Sent(c, k.volume.contains(c))
		if k.onWrite != nil {
			k.onWrite(c)
		}
	}
	if r.onSend != nil {
		r.onSend()
	}
	latency := k.random.Between(ms, 30*ms)
	switch {
	case k.apiServerDown:
		k.after(latency, func() { k.proceed(errConnection) })
	case k.injects(Throttled):
		k.after(latency, func() {
			k.proceed(&guard.StatusError{Status: http.StatusTooManyRequests, Message: "too many requests"})
		})
	case r.write && k.injects(Forbidden):
		k.after(latency, func() {
			k.proceed(&guard.StatusError{Status: http.StatusForbidden, Message: "a webhook denied the request"})
		})
	case k.injects(LostRequest):
		k.giveUp()
	case r.write && k.injects(LateRequest):
		k.clock.After(k.random.Between(time.Second, maxRequestDelay), func() { k.arriveLate(r, sent) })
		k.giveUp()
	default:
		if k.injects(SlowRequest) {
			latency = k.random.Between(100*ms, 8*time.Second)
		}
		k.transmit(r, sent, latency)
	}
	if r.write && k.injects(CrashAfterSend) {
		k.crash()
	}
}

// giveUp ends the wait for an answer, at the attempt's deadline or with a broken connection before it.
func (k *task) giveUp() {
	wait, err := k.deadline-k.clock.Now(), context.DeadlineExceeded
	if k.random.Chance(0.5) {
		wait, err = min(wait, k.random.Between(ms, time.Second)), errConnection
	}
	k.after(wait, func() { k.proceed(err) })
}

func (k *task) transmit(r request, sent *check.Request, time time.Duration) {
	if k.clock.Now()+time > k.deadline {
		if r.write {
			k.clock.After(time, func() { k.arriveLate(r, sent) })
		}
		k.after(k.deadline-k.clock.Now(), func() { k.proceed(context.DeadlineExceeded) })
		return
	}
	k.clock.After(time, func() {
		if r.write || k.current() {
			k.reply(r, k.arrive(r, sent))
		}
	})
}

func (k *task) arrive(r request, sent *check.Request) error {
	if k.apiServerDown || r.etcdRestores != k.etcdRestores {
		return errConnection
	}
	if r.kind != "" {
		k.checker.Read(k.guard.Command, r.kind, r.ref)
	}
	k.currentWrite = sent
	err := r.do()
	k.currentWrite = nil
	return err
}

func (k *task) arriveLate(r request, sent *check.Request) {
	err := k.arrive(r, sent)
	k.tracef("late", "%s of command %d arrives: %v", k.guard.Command.Action, k.guard.Command.Issued, err)
	if err == nil {
		k.cover("late request took effect")
		k.cover("late " + Feature(k.guard.Command.Action) + " took effect")
		if !k.alive() {
			k.cover("late request outlived its process")
		}
	}
}

func (k *task) reply(r request, answer error) {
	switch {
	case !k.current():
	case k.injects(LostReply):
		k.giveUp()
	case r.write && k.injects(ServerError):
		k.after(0, func() {
			k.proceed(&guard.StatusError{Status: http.StatusInternalServerError, Message: "etcd timed out"})
		})
	case r.write && k.injects(CrashBeforeReply):
		k.crash()
	default:
		wait := k.random.Between(ms, 30*ms)
		if k.injects(SlowRequest) {
			wait = k.random.Between(100*ms, 8*time.Second)
		}
		if left := k.deadline - k.clock.Now(); wait > left {
			wait, answer = left, context.DeadlineExceeded
		}
		k.after(wait, func() {
			if k.proceed(answer); r.write && k.alive() && k.injects(CrashAfterReply) {
				k.crash()
			}
		})
	}
}
