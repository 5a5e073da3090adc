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

// entry is one event of the journal.
type entry struct {
	// kind is the event's type without "dev.rollbook.", such as command.evict.
	kind, node, summary string
	data                []byte
}

// journalled returns the running controller's events of one kind, or all for "".
func (c *cluster) journalled(kind string) []entry {
	c.t.Helper()
	const prefix = "dev.rollbook."
	var entries []entry
	for query, more := (client.EventQuery{}), true; more; {
		page, err := c.rollbook.api.Events(c.ctx, query)
		c.must(err)
		query.Continue, more = page.Continue, page.More
		for _, e := range page.Items {
			if kind == "" || e.Type() == prefix+kind {
				node, _ := e.Extensions()["node"].(string)
				summary, _ := e.Extensions()["summary"].(string)
				entries = append(entries, entry{e.Type()[len(prefix):], node, summary, e.Data()})
			}
		}
	}
	return entries
}

// waitJournalled waits until the journal has so many events of the kind.
func (c *cluster) waitJournalled(kind string, count int) []entry {
	c.t.Helper()
	var entries []entry
	c.until(func(context.Context) error {
		if entries = c.journalled(kind); len(entries) < count {
			return fmt.Errorf("the journal has %d events of the kind %s, want %d", len(entries), kind, count)
		}
		return nil
	})
	return entries
}

// verified runs journal verify, which must pass, and returns what it says of the journal.
func (c *cluster) verified(args ...string) client.Journal {
	c.t.Helper()
	result := c.succeeds(append([]string{"journal", "verify", "-o", "json"}, args...)...)
	var journal client.Journal
	c.must(json.Unmarshal([]byte(result.Stdout), &journal))
	return journal
}

// backUp runs journal backup, and returns the new folder.
func (c *cluster) backUp(source ...string) string {
	c.t.Helper()
	backup := filepath.Join(c.t.TempDir(), "backup")
	c.succeeds(append([]string{"journal", "backup", backup}, source...)...)
	return backup
}

// restore copies a backup over the stopped controller's journal.
func (r *controller) restore(backup string) {
	r.c.t.Helper()
	r.c.must(os.RemoveAll(r.journal))
	r.c.must(os.CopyFS(r.journal, os.DirFS(backup)))
}

// inflate gives the node so many labels that do not compress, at about 16 bytes of journal each.
func (c *cluster) inflate(node string, labels int) {
	c.t.Helper()
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) {
		for i := range labels {
			n.Labels[fmt.Sprintf("noise-%d", i)] = rand.Text()
		}
	}))
}

// growUntil feeds the journal changes to node-01 until it is as wanted.
func (c *cluster) growUntil(wanted func(client.Journal) bool) client.Journal {
	c.t.Helper()
	var journal *client.Journal
	c.until(func(ctx context.Context) (err error) {
		if journal, err = c.rollbook.api.Journal(ctx); err != nil || wanted(*journal) {
			return err
		}
		c.inflate("node-01", 500)
		return fmt.Errorf("the journal is still %+v", *journal)
	})
	return *journal
}
