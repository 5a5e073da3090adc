// Package summary is the evidence of a finished run that outlasts its events: what the audit found, and what the run cost.
//
// A summary is a file in the journal's folder, and an [event.Summary] that gives the file's SHA-256. A file that no event
// names means nothing. Readers prefer the events, and turn to the summary once retention has dropped the run's beginning.
// Package keeper makes the summaries, and docs/contributing/journal-format.md describes them.
package summary

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

const (
	format = 1
	// maxSize limits a summary before compression. That is about 400,000 rows.
	maxSize = 256 << 20
)

// Head is the first of a summary's two JSON values. The second is the [audit.RunReport], so the impact can be read without the rows.
type Head struct {
	Format  int            `json:"format"`
	Rollout string         `json:"rollout"`
	Run     int            `json:"run"`
	Made    event.Time     `json:"made"`
	Impact  *client.Impact `json:"impact"`
}

// Encode returns the content of a summary's file.
func Encode(made event.Time, report *audit.RunReport, impact *client.Impact) ([]byte, error) {
	var text, compressed bytes.Buffer
	values := json.NewEncoder(&text)
	head := Head{Format: format, Rollout: report.Run.Rollout, Run: report.Run.Run, Made: made, Impact: impact}
	if err := errors.Join(values.Encode(head), values.Encode(report)); err != nil {
		return nil, err
	}
	if text.Len() > maxSize {
		return nil, fmt.Errorf("the summary has %d bytes, and the limit is %d", text.Len(), maxSize)
	}
	w := gzip.NewWriter(&compressed)
	_, err := text.WriteTo(w)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}

// Audit audits a journal that is not being written to, with the summaries in place of the events that retention has dropped.
func Audit(ctx context.Context, j *journal.Journal, scope audit.Scope) (*audit.Report, error) {
	return audit.WithSummaries(ctx, j, scope, func(fact *event.Summary) (*audit.RunReport, error) {
		var report audit.RunReport
		head, err := read(j, fact, &report)
		if head == nil {
			return nil, err
		}
		report.Run.Summarized = head.Made
		return &report, nil
	})
}

// ReadHead returns the head of the summary that a fact names, or nil if its file is missing.
func ReadHead(j *journal.Journal, fact *event.Summary) (*Head, error) { return read(j, fact, nil) }

// read is ReadHead, and also fills in the report unless that is nil.
func read(j *journal.Journal, fact *event.Summary, report *audit.RunReport) (*Head, error) {
	var head Head
	data, err := j.ReadSummary(fact.Digest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = decode(data, &head, report)
	}
	if err == nil && (head.Rollout != fact.Rollout || head.Run != fact.Run || head.Impact == nil) {
		err = errors.New("its file is not that run's summary")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the summary of run %d of %s: %w", fact.Run, fact.Rollout, err)
	}
	return &head, nil
}

func decode(data []byte, head *Head, report *audit.RunReport) error {
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	values := json.NewDecoder(io.LimitReader(text, maxSize))
	if err := values.Decode(head); err != nil {
		return err
	}
	if head.Format != format {
		return fmt.Errorf("it has format %d, and this version of rollbook reads format %d; use a newer rollbook", head.Format, format)
	}
	if report == nil {
		return nil
	}
	if err := values.Decode(report); err != nil {
		return err
	}
	return report.Validate()
}
