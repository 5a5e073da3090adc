package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
)

const pageSize = 4096

// recordSegments runs a new controller until its journal has at least three segments, stops it, and returns
// the journal's folder.
func (c *cluster) recordSegments() string {
	c.t.Helper()
	c.rollbook = c.newController()
	c.rollbook.flags = []string{"--retain-size", "512Ki"}
	c.rollbook.start()
	c.growJournalUntil(func(j client.Journal) bool { return j.Segments >= 3 })
	c.rollbook.stop()
	return c.rollbook.journal
}

func filesIn(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
	}
	return files
}

// flipByteInFrame flips one bit in the page with the fewest zero bytes. In a sealed segment that page is sure to
// contain event frames, not bbolt's bookkeeping.
func flipByteInFrame(segment []byte) []byte {
	zeros := func(page []byte) int { return bytes.Count(page, []byte{0}) }
	pages := slices.Collect(slices.Chunk(segment, pageSize))
	slices.MinFunc(pages, func(a, b []byte) int { return zeros(a) - zeros(b) })[pageSize/2] ^= 1
	return segment
}

func TestADamagedJournalIsReportedBySegmentAndNotModified(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	other, intact := c.recordSegments(), c.recordSegments()
	segments, err := filepath.Glob(filepath.Join(intact, "*.segment"))
	c.must(err)
	sealed, newest := filepath.Base(segments[1]), filepath.Base(segments[len(segments)-1])
	events := c.mustRun("events", "--journal", intact).Stdout

	for _, damage := range []struct {
		what, segment string
		// edit returns nil to remove the file.
		edit func([]byte) []byte
		// verifyOnly is set if the controller does not read the damaged part at startup, so that only "journal
		// verify" must find it.
		verifyOnly bool
	}{
		{"a flipped byte in a sealed segment", sealed, flipByteInFrame, true},
		{"a flipped byte in the newest segment's meta page", newest, func(b []byte) []byte { b[pageSize+40] ^= 1; return b }, false},
		{"a truncated sealed segment", sealed, func(b []byte) []byte { return b[:len(b)/4] }, false},
		{"a truncated newest segment", newest, func(b []byte) []byte { return b[:3*pageSize] }, false},
		{"a missing segment", sealed, func([]byte) []byte { return nil }, false},
		{"a missing newest segment", newest, func([]byte) []byte { return nil }, false},
		{"a segment of another journal", sealed, func([]byte) []byte { return filesIn(t, other)[sealed] }, false},
	} {
		t.Log(damage.what)
		r := c.newController()
		r.restore(intact)
		path := filepath.Join(r.journal, damage.segment)
		c.must(os.Remove(path))
		if content := damage.edit(filesIn(t, intact)[damage.segment]); content != nil {
			c.must(os.WriteFile(path, content, 0o600))
		}
		before := filesIn(t, r.journal)

		verification := c.cli("journal", "verify", "--journal", r.journal)
		assert.Equal(t, 1, verification.Code)
		assert.Contains(t, verification.Stderr, damage.segment)
		assert.Equal(t, 1, strings.Count(verification.Stderr, "\n"), verification.Stderr)
		if read := c.cli("events", "--journal", r.journal); read.Code == 0 {
			assert.Equal(t, events, read.Stdout, "reading may succeed only if the damage is in a snapshot, and must then give the same events")
		} else {
			assert.Contains(t, read.Stderr, damage.segment)
		}
		if !damage.verifyOnly {
			assert.Contains(t, r.startExpectingFailure(), damage.segment)
		}
		assert.True(t, assert.ObjectsAreEqual(before, filesIn(t, r.journal)), "a file has changed")
	}
}
