package running

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestACommandRunsOnceUntilItIsClosedOrTheSetStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Set
		log := make(chan event.ID, 10)
		sync := func(open ...*event.Command) (logged []event.ID) {
			s.Sync(slices.Values(open), func(wanted context.Context, c *event.Command) {
				log <- "start " + c.ID
				if c.ID != "quick" {
					<-wanted.Done()
					log <- "end " + c.ID
				}
			})
			for synctest.Wait(); len(log) > 0; {
				logged = append(logged, <-log)
			}
			return logged
		}
		quick, a, b := &event.Command{ID: "quick"}, &event.Command{ID: "a"}, &event.Command{ID: "b"}
		assert.ElementsMatch(t, []event.ID{"start quick", "start a"}, sync(quick, a))
		assert.Empty(t, sync(quick, a))
		assert.ElementsMatch(t, []event.ID{"end a", "start b"}, sync(quick, b))
		s.Stop()
		assert.Equal(t, []event.ID{"end b"}, sync(a, b))
	})
}
