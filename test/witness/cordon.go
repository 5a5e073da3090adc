package witness

// checkOwnCordon checks a write that cordons or uncordons a node, or removes its claim.
func (c *checker) checkOwnCordon(w write) {
	lifted := w.before.cordoned() && !w.after.cordoned()
	released := w.before.hasClaim() && !w.after.hasClaim()
	keep := w.before.hasFlag(keepAnnotation)

	// The history tells who set the cordon. What the claim says about that is not trusted.
	cordon, claimVersions := w.node.streak(node.cordoned), w.node.streak(node.hasClaim)
	underClaim := len(cordon) > 0 && len(cordon) <= len(claimVersions)
	saysOurs := underClaim && cordon[0].Object.claim.Cordon == ours
	// If the witness did not see rollbook write the claim, rollbook has adopted it, and its cordon with it.
	own := underClaim && (cordon[0].byRollbook() || (saysOurs && len(cordon) == len(claimVersions)))

	if c.Rewritten {
		if lifted && !cordon[0].byRollbook() {
			c.violationf(OwnCordon, w.action, "lifted a cordon that was someone else's")
		}
		return
	}
	switch {
	case lifted && keep:
		c.violationf(OwnCordon, w.action, "lifted the cordon in spite of %s", keepAnnotation)
	case lifted && !own && !saysOurs:
		c.violationf(OwnCordon, w.action, "lifted a cordon that was someone else's")
	case released && w.after.cordoned() && own && !keep:
		c.violationf(OwnCordon, w.action, "dropped its claim and left its cordon")
	}
	if !w.before.cordoned() && w.after.cordoned() && !w.after.hasClaim() {
		c.violationf(OwnCordon, w.action, "set a cordon that no claim records")
	}
	if _, labelled := w.after.Labels[stateLabel]; released && labelled {
		c.violationf(OwnCordon, w.action, "dropped its claim and left the label %s", stateLabel)
	}
}
