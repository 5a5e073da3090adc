package api

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
)

// slowClient takes perChunk for each write, and honours write deadlines as a connection does.
type slowClient struct {
	*httptest.ResponseRecorder
	perChunk time.Duration
	deadline *time.Timer
}

const never = 1000 * time.Hour

func newSlowClient(perChunk time.Duration) *slowClient {
	return &slowClient{httptest.NewRecorder(), perChunk, time.NewTimer(never)}
}

func (c *slowClient) SetWriteDeadline(deadline time.Time) error {
	c.deadline.Reset(time.Until(deadline))
	return nil
}

func (c *slowClient) Write(p []byte) (int, error) {
	select {
	case <-time.After(c.perChunk):
		return c.ResponseRecorder.Write(p)
	case <-c.deadline.C:
		return 0, os.ErrDeadlineExceeded
	}
}

// ask requests an answer of a size that takes some time to build.
func ask(ctx context.Context, q *queue, w http.ResponseWriter, size int, work time.Duration) error {
	return q.answer(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), jsonType, func() ([]byte, error) {
		time.Sleep(work)
		return make([]byte, size), nil
	})
}

func assertBusy(t *testing.T, err error, detail string) {
	t.Helper()
	p, ok := errors.AsType[*client.Problem](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, http.StatusTooManyRequests, p.Status)
	assert.Contains(t, p.Detail, detail)
	assert.Contains(t, p.Detail, "try again")
}

func TestStalledClientsHoldNoMoreThanTheQueuesMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 1 << 20
		q := newQueue("tests", new(atomic.Int64), limits{requests: 100, timeout: queueTimeout, memory: 4 * size})
		var held, built, refused atomic.Int64
		var clients sync.WaitGroup
		for range 1000 {
			clients.Go(func() {
				err := q.answer(newSlowClient(never), httptest.NewRequest(http.MethodGet, "/", nil), jsonType, func() ([]byte, error) {
					built.Add(1)
					held.Add(size)
					return make([]byte, size), nil
				})
				if err != nil {
					assertBusy(t, err, "tests")
					refused.Add(1)
					return
				}
				held.Add(-size)
			})
		}
		for range 100 {
			synctest.Wait()
			assert.LessOrEqual(t, held.Load(), int64(4*size))
			time.Sleep(time.Second)
		}
		clients.Wait()
		assert.Greater(t, built.Load(), int64(4), "stalled clients make way")
		assert.EqualValues(t, 1000, built.Load()+refused.Load(), "no answer is built and then refused")
		assert.Empty(t, q.sending)
	})
}

func TestAStalledClientLosesItsPlaceSoonerIfAnotherWaits(t *testing.T) {
	for waiting, want := range map[bool]time.Duration{false: writeTimeout, true: stalledAfter} {
		synctest.Test(t, func(t *testing.T) {
			q, began := newQueue("tests", new(atomic.Int64), limits{requests: 2, timeout: queueTimeout, memory: 1}), time.Now()
			var stalled sync.WaitGroup
			stalled.Go(func() {
				assert.NoError(t, ask(t.Context(), q, newSlowClient(never), 10, 0))
				assert.Equal(t, want, time.Since(began))
			})
			if synctest.Wait(); waiting {
				answer := httptest.NewRecorder()
				require.NoError(t, ask(t.Context(), q, answer, 10, 0))
				assert.Equal(t, 11, answer.Body.Len())
			}
			stalled.Wait()
		})
	}
}

func TestASlowClientKeepsItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 100 * chunkSize
		q, slow := newQueue("tests", new(atomic.Int64), limits{requests: 2, timeout: queueTimeout, memory: 1}), newSlowClient(stalledAfter-time.Second)
		var reading sync.WaitGroup
		reading.Go(func() { assert.NoError(t, ask(t.Context(), q, slow, size, 0)) })
		synctest.Wait()
		assertBusy(t, ask(t.Context(), q, httptest.NewRecorder(), 10, 0), "waited 15s behind other tests")
		reading.Wait()
		assert.Equal(t, size+1, slow.Body.Len())
		assert.NoError(t, ask(t.Context(), q, httptest.NewRecorder(), 10, 0))
	})
}

func TestAQueuePausesOnlyWhileOthersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, began := newQueue("tests", new(atomic.Int64), limits{requests: 3, memory: 1 << 20, cores: 3}), time.Now()
		for range 3 {
			require.NoError(t, ask(t.Context(), q, httptest.NewRecorder(), 10, time.Second))
		}
		assert.Equal(t, 3*time.Second, time.Since(began))

		began = time.Now()
		var clients sync.WaitGroup
		for range 3 {
			clients.Go(func() { assert.NoError(t, ask(t.Context(), q, httptest.NewRecorder(), 10, time.Second)) })
		}
		synctest.Wait()
		assertBusy(t, ask(t.Context(), q, httptest.NewRecorder(), 10, 0), "3 tests are under way")
		clients.Wait()
		assert.Equal(t, (1+3+1+3+1)*time.Second, time.Since(began))
	})
}

func TestFloodedQueuesTogetherKeepLessThanOneCoreBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood, work = time.Minute, 100 * time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), flood)
		defer cancel()
		all := newQueues()
		var used atomic.Int64
		var clients sync.WaitGroup
		for _, q := range []*queue{all.lists, all.past, all.events, all.streams, all.verifications} {
			for range 3 {
				clients.Go(func() {
					for ask(ctx, q, httptest.NewRecorder(), 10, work) == nil {
						used.Add(q.cores * int64(work))
					}
				})
			}
		}
		clients.Wait()
		assert.Less(t, time.Duration(used.Load()), flood)
		assert.Greater(t, time.Duration(used.Load()), flood/2)
	})
}

func TestARequestThatFailsOrLeavesGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, request := newQueue("tests", new(atomic.Int64), limits{requests: 2, memory: 1}), httptest.NewRequest(http.MethodGet, "/", nil)
		assert.ErrorIs(t, q.answer(httptest.NewRecorder(), request, jsonType, func() ([]byte, error) { return nil, os.ErrClosed }), os.ErrClosed)
		assert.Panics(t, func() {
			_ = q.answer(httptest.NewRecorder(), request, jsonType, func() ([]byte, error) { panic("a bug") })
		})
		go func() { assert.NoError(t, ask(t.Context(), q, httptest.NewRecorder(), 10, time.Minute)) }()
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, ask(impatient, q, httptest.NewRecorder(), 10, 0), context.DeadlineExceeded)
		assert.NoError(t, ask(t.Context(), q, httptest.NewRecorder(), 10, 0))
	})
}
