package v1alpha1

// Maintenance drains each node that has the annotation rollbook.dev/hold, and keeps it out of
// service until that is removed. The node is then verified and uncordoned.
//
// +structType=atomic
type Maintenance struct {
	// NodeMaintenance also serves the NodeMaintenance objects of maintenance.nvidia.com, with which
	// NVIDIA's operators ask for a drained node.
	NodeMaintenance bool `json:"nodeMaintenance,omitempty"`
}
