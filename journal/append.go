package journal

import "fmt"

// Append writes the records as one batch and returns once it is durable. A record may have up to
// 8 MiB. If Append fails, the batch may or may not be on disk, and every later write fails too.
func (j *Journal) Append(records [][]byte) error {
	return j.write(func() error {
		if len(records) == 0 {
			return nil
		}
		return j.commit(recordsKind, records)
	})
}

// Bind records which cluster the journal belongs to. If that is already recorded, it
// fails unless the cluster is the same.
func (j *Journal) Bind(cluster string) error {
	if cluster == "" || len(cluster) > maxClusterSize {
		return fmt.Errorf("journal %s: a cluster's identity must have 1 to %d bytes", j.dir, maxClusterSize)
	}
	if j.contents.Load().cluster == "" {
		err := j.write(func() error {
			if j.contents.Load().cluster != "" {
				return nil
			}
			return j.commit(clusterKind, [][]byte{[]byte(cluster)})
		})
		if err != nil {
			return err
		}
	}
	if bound := j.contents.Load().cluster; bound != cluster {
		return fmt.Errorf("journal %s belongs to cluster %q, and this is cluster %q; connect to that cluster, or use another folder",
			j.dir, bound, cluster)
	}
	if j.awaitsBind.Load() {
		return j.endAwaitBind()
	}
	return nil
}

// endAwaitBind does what Open left undone because of Options.AwaitBind, and then allows writes.
func (j *Journal) endAwaitBind() error {
	j.rotating.Lock()
	defer j.rotating.Unlock()
	if j.closed.Load() {
		return errClosed
	}
	err := j.takeOver()
	j.writing.Lock()
	defer j.writing.Unlock()
	j.awaitsBind.Store(false)
	if err != nil {
		j.writeErr = writeFailed(j.dir, err)
	}
	return j.writeErr
}

// write runs one change at a time. After a change fails, all later ones fail too: once an fsync has
// failed, the kernel's cache no longer shows what is on disk, and j.chain is ahead of both.
func (j *Journal) write(change func() error) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.awaitsBind.Load() {
		return fmt.Errorf("journal %s cannot be written until Bind has confirmed its cluster", j.dir)
	}
	if j.writeErr == nil {
		j.writeErr = change()
	}
	return j.writeErr
}

func (j *Journal) commit(k kind, records [][]byte) error {
	frames, err := j.framer.batch(k, records)
	if err != nil {
		return fmt.Errorf("cannot write journal %s: %w", j.dir, err)
	}
	c, entries := *j.contents.Load(), j.chain.extend(frames)
	if err := c.newest.live.commit(entries, j.chain.at); err != nil {
		return writeFailed(j.dir, err)
	}
	c.newest.position, c.newest.size = j.chain.at, c.newest.live.size.Load()
	if k == clusterKind {
		c.cluster = string(records[0])
	} else {
		c.recordBytes += storedSize(entries)
		c.recent = c.recent.with(records, c.newest.last)
	}
	j.contents.Store(&c)
	return nil
}
