package mirror

// backlogLimit is enough for the Events of a run over 5,000 nodes.
const backlogLimit = 10_000

// backlog is the notices that wait to be sent, oldest first.
type backlog struct {
	notices []notice
	dropped int
}

// add drops the notice if the backlog is full. Warnings have extra room, so that routine Events cannot push them out.
func (b *backlog) add(n notice) {
	if waiting := len(b.notices); waiting >= 2*backlogLimit || waiting >= backlogLimit && !n.warning {
		b.dropped++
		return
	}
	b.notices = append(b.notices, n)
}

func (b *backlog) removeFirst() {
	b.notices[0] = notice{}
	if b.notices = b.notices[1:]; len(b.notices) == 0 {
		b.notices = nil
	}
}
