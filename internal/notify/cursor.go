package notify

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/rollbook/rollbook/internal/state"
)

// cursorFile is kept in the journal's folder. The journal ignores files that are not its own.
const cursorFile = "notify.cursor"

// cursor is how far the journal has been read, and all that has come of it.
type cursor struct {
	Journal  string   `json:"journal"`
	Sequence uint64   `json:"sequence"`
	Rollouts rollouts `json:"rollouts"`
	// Outboxes are keyed by the name of their credentials.
	Outboxes map[string]*outbox `json:"outboxes"`
}

// loadCursor reads the file. view is the state at the journal's end, which is where a cursor
// starts if the file does not fit the journal. Messages that were waiting are kept even then.
func loadCursor(path, journalID string, view *state.State, log *slog.Logger) cursor {
	var c cursor
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err == nil && !c.isComplete() {
		err = errors.New("a part of it is missing")
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			log.Warn("the cursor of spec.notify cannot be read; chat messages that were waiting are lost", "file", path, "error", err)
		}
		c = cursor{Outboxes: map[string]*outbox{}}
	}
	if c.Journal != journalID || c.Sequence > view.Sequence {
		c.Journal = journalID
		c.skipTo(view)
	}
	return c
}

func (c *cursor) isComplete() bool {
	for _, o := range c.Outboxes {
		if o == nil || slices.Contains(o.Queue, nil) || slices.Contains(o.Series, nil) {
			return false
		}
	}
	return c.Outboxes != nil && c.Rollouts != nil && !slices.Contains(slices.Collect(maps.Values(c.Rollouts)), nil)
}

// skipTo moves to a state without reading the events before it.
func (c *cursor) skipTo(view *state.State) {
	c.Sequence, c.Rollouts = view.Sequence, rolloutsIn(view)
}
