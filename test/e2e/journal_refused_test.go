package e2e

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/journal"
)

// A record starts with its type, time and cause. These have an empty body.
var (
	stoppedRecord     = []byte{2, 1, 0, 0xa0}
	unknownTypeRecord = []byte{127, 1, 0, 0xa0}
)

// writeJournal writes three segments with one record in each, and a file such as a crash leaves behind.
func (c *cluster) writeJournal(dir, clusterID string, newest []byte) {
	c.t.Helper()
	j, err := journal.Open(dir, journal.Options{})
	c.must(err)
	c.must(j.Bind(clusterID))
	for range 2 {
		c.must(errors.Join(j.Append([][]byte{stoppedRecord}), j.Rotate(j.Info().Last, nil)))
	}
	c.must(errors.Join(j.Append([][]byte{newest}), j.Close()))
	c.must(os.WriteFile(filepath.Join(dir, "0000000004.segment.tmp"), []byte("unfinished"), 0o600))
}

func TestARefusedJournalIsNotChangedOrSentToTheSink(t *testing.T) {
	c := newCluster(t)
	system, err := c.Client.CoreV1().Namespaces().Get(c.ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	c.must(err)
	sink := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an event reached the sink") }))
	defer sink.Close()

	for _, refused := range []struct {
		because, cluster string
		newest           []byte
		flags            []string
	}{
		{"belongs to cluster", "another", stoppedRecord, []string{"--retain-age", "1ms"}},
		{"belongs to cluster", "another", stoppedRecord, []string{"--retain-size", "1Ki"}},
		{"a newer rollbook", string(system.UID), unknownTypeRecord, []string{"--retain-age", "1ms"}},
		{"--ops-listen", string(system.UID), stoppedRecord, []string{"--retain-age", "1ms", "--ops-listen", sink.Listener.Addr().String()}},
	} {
		r := c.newController()
		r.flags = append([]string{"--sink", sink.URL}, refused.flags...)
		c.writeJournal(r.journal, refused.cluster, refused.newest)
		before := filesIn(t, r.journal)
		assert.Contains(t, r.startExpectingFailure(), refused.because)
		assert.True(t, assert.ObjectsAreEqual(before, filesIn(t, r.journal)), "a file has changed: %s, with %v", refused.because, refused.flags)
	}
}

func TestVerifyFailsOnAnEventThatCannotBeRead(t *testing.T) {
	c := newCluster(t)
	c.writeJournal(c.rollbook.journal, "any", unknownTypeRecord)
	verification := c.cli("journal", "verify", "--journal", c.rollbook.journal)
	assert.Equal(t, 1, verification.Code)
	assert.Contains(t, verification.Stderr, "0000000003.segment: event 3 cannot be read")
}
