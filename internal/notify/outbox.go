package notify

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// A series sends its first messages at once. After those, each waits twice as long as the one before.
	sentAtOnce = 5
	firstGap   = time.Minute
	longestGap = time.Hour
	// seriesEnds is how long after its last message a series is forgotten. It is longer than
	// longestGap, so that a problem that goes on does not begin a new series.
	seriesEnds = 2 * time.Hour

	maxQueued = 100
	maxAge    = 7 * 24 * time.Hour
)

// outbox has the messages for one webhook.
type outbox struct {
	// Queue has the messages to send, oldest first.
	Queue  []*message `json:"queue,omitzero"`
	Series []*series  `json:"series,omitzero"`
	// Dropped counts the messages that were given up, until one that says so is sent.
	Dropped int `json:"dropped,omitzero"`

	// sending is set while a goroutine works through Queue.
	sending bool
}

// series is the recent messages about one event of one rollout. It keeps them from flooding the channel.
type series struct {
	Rollout string            `json:"rollout"`
	Event   event.NotifyEvent `json:"event"`
	// Queued counts the messages that have gone into the queue, and Last is when the latest did.
	Queued int       `json:"queued"`
	Last   time.Time `json:"last"`
	// Waiting is the newest message that came too soon. The others that did are folded into it.
	Waiting *message `json:"waiting,omitzero"`
}

func (s *series) isDue(now time.Time) bool {
	// An approval is never delayed: the rollout waits for it, and only a person can bring about the next.
	if s.Queued < sentAtOnce || s.Event == event.NotifyAwaitingApproval {
		return true
	}
	const enoughDoublings = 10
	return now.Sub(s.Last) >= min(firstGap<<min(s.Queued-sentAtOnce, enoughDoublings), longestGap)
}

// add takes a new message, and reports whether the queue has grown.
func (o *outbox) add(m message, now time.Time) bool {
	s := &series{Rollout: m.Rollout, Event: m.Event}
	if i := slices.IndexFunc(o.Series, func(s *series) bool { return s.Rollout == m.Rollout && s.Event == m.Event }); i >= 0 {
		s = o.Series[i]
		o.Series = slices.Delete(o.Series, i, i+1)
	}
	// Series stays in the order of each one's newest message.
	o.Series = append(o.Series, s)
	if earlier := s.Waiting; earlier != nil {
		m.Folded, m.FoldedNodes = earlier.Folded+1, earlier.FoldedNodes
		m.FoldedNodes.add(earlier.Nodes)
	}
	s.Waiting = &m
	return o.queueDue(now)
}

// queueDue queues the waiting messages whose time has come, and reports whether there were any. Each takes
// its rollout's older ones with it, so that nobody reads of a stall after the end of its run.
func (o *outbox) queueDue(now time.Time) (queued bool) {
	for i, due := range o.Series {
		if due.Waiting == nil || !due.isDue(now) {
			continue
		}
		for _, s := range o.Series[:i+1] {
			if s.Waiting != nil && s.Rollout == due.Rollout {
				o.Queue = append(o.Queue, s.Waiting)
				s.Waiting, s.Queued, s.Last = nil, s.Queued+1, now
			}
		}
		queued = true
	}
	return queued
}

// trim forgets the series that have ended, gives up the messages that are too many or too old, and returns how many those were.
func (o *outbox) trim(now time.Time) (dropped int) {
	o.Series = slices.DeleteFunc(o.Series, func(s *series) bool { return s.Waiting == nil && now.Sub(s.Last) >= seriesEnds })
	for dropped < len(o.Queue) && (len(o.Queue)-dropped > maxQueued || now.Sub(o.Queue[dropped].At) > maxAge) {
		dropped++
	}
	o.Queue = slices.Delete(o.Queue, 0, dropped)
	o.Dropped += dropped
	return dropped
}

// remove takes a message out of the queue. It returns false if trim has done so already.
func (o *outbox) remove(m *message) bool {
	if len(o.Queue) == 0 || o.Queue[0] != m {
		return false
	}
	o.Queue = slices.Delete(o.Queue, 0, 1)
	return true
}

func (o *outbox) isUnused() bool { return len(o.Queue)+len(o.Series) == 0 && !o.sending }
