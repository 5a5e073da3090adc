package sim

import (
	"slices"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// audits returns two reports of `rollbook audit`: on the whole journal, and on what retention could leave of it. rewrite, if
// not nil, changes each event first.
func (v volume) audits(rewrite func(*event.Event)) (whole, retained *audit.Report, err error) {
	all, rest := audit.New(audit.Scope{}), audit.New(audit.Scope{})
	for i, record := range v.records {
		e, err := event.Decode(uint64(i+1), record)
		if err != nil {
			return nil, nil, err
		}
		if rewrite != nil {
			rewrite(&e)
		}
		if all.Apply(e); i >= v.snapshotAt {
			rest.Apply(e)
		}
		// A rewritten journal does not match its snapshot.
		if i+1 != v.snapshotAt || rewrite != nil {
			continue
		}
		comparison := all.Compare()
		for _, record := range v.snapshot {
			if e, err = event.Decode(uint64(v.snapshotAt), record); err != nil {
				return nil, nil, err
			}
			comparison.Add(e)
			rest.Restore(e)
		}
		comparison.End()
	}
	return all.Report(), rest.Report(), nil
}

// findings returns what `rollbook audit` finds in the world's journal.
func (w *World) findings() ([]audit.Finding, error) {
	whole, retained, err := w.volume.audits(nil)
	if err != nil {
		return nil, err
	}
	return slices.Concat(whole.Findings, retained.Findings), nil
}
