package model

// NewDefault is what each default that the API server has gained adds to a template's digest.
const NewDefault = "!"

// UpgradeServer gives the API server a version that writes templates in other bytes, as 1.34 does. The
// DaemonSet controller compares bytes, and so makes a second revision of each. withDefault also fills in a
// field that is new. No DaemonSet's generation changes, so Kubernetes goes on calling its pods updated.
func (c *Cluster) UpgradeServer(version string, withDefault bool) {
	c.ServerVersion = version
	c.encoding.bytes += "'"
	if withDefault {
		c.EdgeCaseCounts[newDefault]++
		c.encoding.defaults += NewDefault
	}
	for _, d := range c.DaemonSets {
		d.Template = c.encoding.template(d.Spec, d.App)
		c.publish(d.input())
		c.observeSoon(d)
	}
	c.ServerUpgraded()
}
