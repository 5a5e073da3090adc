package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/client"
)

// journalEvent is one event of the journal.
type journalEvent struct {
	// kind is the event's type without "dev.rollbook.", such as command.evict.
	kind, node, summary string
	data                []byte
}

// journalEvents returns the running controller's events of one kind, or all for "".
func (c *cluster) journalEvents(kind string) []journalEvent {
	c.t.Helper()
	const prefix = "dev.rollbook."
	var entries []journalEvent
	for query, more := (client.EventQuery{}), true; more; {
		page, err := c.rollbook.api.Events(c.ctx, query)
		c.must(err)
		query.Continue, more = page.Continue, page.More
		for _, e := range page.Items {
			if kind == "" || e.Type() == prefix+kind {
				node, _ := e.Extensions()["node"].(string)
				summary, _ := e.Extensions()["summary"].(string)
				entries = append(entries, journalEvent{e.Type()[len(prefix):], node, summary, e.Data()})
			}
		}
	}
	return entries
}

// waitJournalEvents waits until the journal has at least count events of the kind, and returns them.
func (c *cluster) waitJournalEvents(kind string, count int) []journalEvent {
	c.t.Helper()
	var entries []journalEvent
	c.eventually(func(context.Context) error {
		if entries = c.journalEvents(kind); len(entries) < count {
			return fmt.Errorf("the journal has %d events of the kind %s, want %d", len(entries), kind, count)
		}
		return nil
	})
	return entries
}

// verifyJournal runs "journal verify", requires it to pass, and returns its description of the journal.
func (c *cluster) verifyJournal(args ...string) client.Journal {
	c.t.Helper()
	result := c.mustRun(append([]string{"journal", "verify", "-o", "json"}, args...)...)
	var journal client.Journal
	c.must(json.Unmarshal([]byte(result.Stdout), &journal))
	return journal
}

// backUp runs journal backup, and returns the new folder.
func (c *cluster) backUp(source ...string) string {
	c.t.Helper()
	backup := filepath.Join(c.t.TempDir(), "backup")
	c.mustRun(append([]string{"journal", "backup", backup}, source...)...)
	return backup
}

// restore copies a backup over the stopped controller's journal.
func (r *controller) restore(backup string) {
	r.c.t.Helper()
	r.c.must(os.RemoveAll(r.journal))
	r.c.must(os.CopyFS(r.journal, os.DirFS(backup)))
}

// addRandomLabels makes the journal grow by giving the node random labels. They do not compress, so each
// adds about 16 bytes.
func (c *cluster) addRandomLabels(node string, labels int) {
	c.t.Helper()
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) {
		for i := range labels {
			n.Labels[fmt.Sprintf("noise-%d", i)] = rand.Text()
		}
	}))
}

// growJournalUntil keeps changing node-01 until the journal satisfies wanted.
func (c *cluster) growJournalUntil(wanted func(client.Journal) bool) client.Journal {
	c.t.Helper()
	var journal *client.Journal
	c.eventually(func(ctx context.Context) (err error) {
		if journal, err = c.rollbook.api.Journal(ctx); err != nil || wanted(*journal) {
			return err
		}
		c.addRandomLabels("node-01", 500)
		return fmt.Errorf("the journal is still %+v", *journal)
	})
	return *journal
}
