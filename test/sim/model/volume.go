package model

import (
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// VolumeName is what a node lists a claim's volume as.
func VolumeName(claim string) string { return "kubernetes.io/csi/disk^" + claim }

// VolumeOf reads a claim and its volume.
func (c *Cluster) VolumeOf(claim event.Ref) (string, error) {
	if c.ClaimsForbidden {
		return "", &guard.Answer{Status: http.StatusForbidden, Message: "persistentvolumeclaims is forbidden"}
	}
	return VolumeName(claim.Name), nil
}
