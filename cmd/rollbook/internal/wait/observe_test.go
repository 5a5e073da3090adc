package wait

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestTheCordonOfAHeldNodeIsNotHidden(t *testing.T) {
	staysCordoned := func(hold *event.Hold) bool {
		claim := &event.Claim{Cordon: event.CordonOurs, Holders: []event.Holder{{State: event.StateChanged, Hold: hold}}}
		seen := withoutControllerMarks([]event.Input{{Body: &event.Node{Marks: event.Marks{Cordoned: true, Claim: claim}}}})
		return seen[0].Body.(*event.Node).Marks.Cordoned
	}
	assert.False(t, staysCordoned(nil), "an upgrade ends by itself, and is waited for")
	assert.True(t, staysCordoned(&event.Hold{Annotation: true}), "a hold may last for days")
}
