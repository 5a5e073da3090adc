package running

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestWaitIsOnlyForWorkThatHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f InFlight
		var returned atomic.Bool
		earlier, later := make(chan struct{}), make(chan struct{})
		defer close(later)
		go f.Do(func() { <-earlier })
		synctest.Wait()
		go func() {
			f.Wait()
			returned.Store(true)
		}()
		synctest.Wait()
		go f.Do(func() { <-later })
		synctest.Wait()
		assert.False(t, returned.Load())

		close(earlier)
		synctest.Wait()
		assert.True(t, returned.Load())
	})
}
