package sink

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/rollbook/rollbook/journal"
)

// cursorFile is kept in the journal's folder. The journal ignores files that are not its own.
const cursorFile = "sink.cursor"

// cursor is how far delivery has got. It does not include the URL, so
// that changing a password does not restart delivery.
type cursor struct {
	Journal   string `json:"journal"`
	Delivered uint64 `json:"delivered"`
}

// resume returns the last sequence that needs no delivery. If the cursor cannot
// be trusted, delivery restarts from the oldest event.
func resume(path string, info journal.Info, log *slog.Logger) uint64 {
	var c cursor
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		log.Warn("the sink's cursor cannot be read; delivery starts over from the oldest event", "file", path, "error", err)
	case c.Journal != info.ID:
		log.Warn("the sink's cursor is of another journal; delivery starts from the oldest event", "file", path)
	case c.Delivered > info.Last:
		log.Warn("the sink has events that this journal lacks, as after a restore; their IDs will be used again", "from", info.Last+1, "to", c.Delivered)
		return info.Last
	default:
		return c.Delivered
	}
	return info.First - 1
}
