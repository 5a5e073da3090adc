package planner

// minWatchLimit keeps the renewal of watches rare in a small cluster.
const minWatchLimit = 1024

// dropStaleWatches has every node renew its watches, once there are twice as many topics as were needed last time.
//
// A watch ends when its topic changes. That never happens to a ResourceClaim that was deleted before its pod,
// or to a deleted namespace, so such watches would pile up for as long as nodes wait and pods come and go.
func (p *Planner) dropStaleWatches() {
	switch {
	case p.watchLimit == 0:
		p.watchLimit = max(minWatchLimit, 2*len(p.watches))
	case len(p.watches) > p.watchLimit:
		for topic := range p.watches {
			p.notify(topic)
		}
		p.watchLimit = 0
	}
}
