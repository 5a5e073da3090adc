package main

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/journal"
)

// stoppedJournal gives the answers that a server on the same journal would.
type stoppedJournal struct {
	journal *journal.Journal
	reader  *history.Reader
	// at is the value of --at. A duration in it counts back from now.
	at  string
	now time.Time
}

func (s *stoppedJournal) Rollouts(ctx context.Context) (*client.List[client.Rollout], error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.Rollouts(ctx, query.Page{})
}

func (s *stoppedJournal) Nodes(ctx context.Context, rollout string) (*client.List[client.Node], error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.Nodes(rollout, query.Page{})
}

func (s *stoppedJournal) Node(ctx context.Context, name string) (*client.NodeDetail, error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.Node(ctx, name)
}

func (s *stoppedJournal) Pod(ctx context.Context, namespace, name string) (*client.PodDetail, error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return impact.NewReader(s.journal).Pod(ctx, m, namespace, name, s.now)
}

func (s *stoppedJournal) NodeBudgets(ctx context.Context) (*client.List[client.NodeBudget], error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.NodeBudgets(query.Page{})
}

func (s *stoppedJournal) Runs(ctx context.Context, rollout string) (*client.List[client.Run], error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.Runs(rollout, query.Page{})
}

func (s *stoppedJournal) Timeline(ctx context.Context, rollout string, run int) (*client.Timeline, error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return m.Timeline(ctx, rollout, runNumber(run), query.Page{})
}

func runNumber(run int) string {
	if run == 0 {
		return history.LatestRun
	}
	return strconv.Itoa(run)
}

func (s *stoppedJournal) Impact(ctx context.Context, rollout string, run int) (*client.Impact, error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return impact.NewReader(s.journal).Run(ctx, m, rollout, runNumber(run), s.now)
}

func (s *stoppedJournal) TotalImpact(ctx context.Context, rollout, since string) (*client.Impact, error) {
	m, err := s.reader.At(ctx, s.at, s.now)
	if err != nil {
		return nil, err
	}
	return impact.NewReader(s.journal).Total(ctx, m, rollout, since, s.now)
}

func (s *stoppedJournal) Events(ctx context.Context, q client.EventQuery) (*client.EventPage, error) {
	return history.Events(ctx, s.journal, q, s.now)
}

func (s *stoppedJournal) Verify(_ context.Context, head string) (*client.Journal, error) {
	return history.Verify(s.journal, head)
}

func (s *stoppedJournal) Backup(ctx context.Context) (io.ReadCloser, error) {
	archive, w := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		w.CloseWithError(s.journal.Backup(w))
	}()
	return archive, nil
}
