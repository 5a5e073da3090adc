package compat

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

type planDrain struct {
	PodSelector *v1alpha1.Selector `json:"podSelector"`
	// Timeout is a duration, or a number of nanoseconds that is too large for an IntOrString.
	Timeout                  json.RawMessage `json:"timeout"`
	Force                    bool            `json:"force"`
	DeleteEmptydirData       *bool           `json:"deleteEmptydirData"`
	DeleteLocalData          *bool           `json:"deleteLocalData"`
	IgnoreDaemonSets         *bool           `json:"ignoreDaemonSets"`
	GracePeriod              *int32          `json:"gracePeriod"`
	DisableEviction          bool            `json:"disableEviction"`
	SkipWaitForDeleteTimeout int64           `json:"skipWaitForDeleteTimeout"`
}

// planDrain comes after planTimeouts, whose result it uses.
func (c *conversion) planDrain(spec *planSpec) error {
	d := spec.Drain
	switch {
	case d == nil && !spec.Cordon:
		c.spec.Mode = v1alpha1.ModeReplace
		return nil
	case d == nil:
		c.spec.Drain = &v1alpha1.Drain{Only: &v1alpha1.PodFilter{PodSelector: labelled("rollbook.dev/evict", "true")}}
		c.warn("spec.cordon without spec.drain became a drain of the pods labelled rollbook.dev/evict=true, which is none; take spec.drain out to evict them all")
		return nil
	}
	isOn := func(setting *bool) bool { return setting == nil || *setting }
	c.spec.Drain = &v1alpha1.Drain{Force: d.Force, DeleteEmptyDirData: isOn(d.DeleteEmptydirData) && isOn(d.DeleteLocalData)}
	if s := d.PodSelector; s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0 {
		c.spec.Drain.Only = &v1alpha1.PodFilter{PodSelector: s}
	}
	for _, difference := range []struct {
		applies bool
		text    string
	}{
		{d.DeleteEmptydirData == nil && d.DeleteLocalData == nil, "deleteEmptydirData is on unless a Plan says otherwise, so spec.drain.deleteEmptyDirData is true"},
		{d.DisableEviction, "disableEviction has no counterpart; rollbook never bypasses a disruption budget"},
		{d.GracePeriod != nil, "gracePeriod has no counterpart; each pod gets its own grace period"},
		{d.SkipWaitForDeleteTimeout > 0, "skipWaitForDeleteTimeout has no counterpart; a terminating pod is waited for"},
		{!isOn(d.IgnoreDaemonSets), "ignoreDaemonSets: false has no counterpart; the pods of DaemonSets always stay"},
	} {
		if difference.applies {
			c.warn("spec.drain.%s", difference.text)
		}
	}
	c.warn("a drain that times out is undone and tried again later; set spec.drain.onTimeout: Fail to keep the node cordoned, as the controller does")
	if len(d.Timeout) == 0 || string(d.Timeout) == "null" {
		// Only the Job's deadline limits such a drain.
		c.spec.Drain.Timeout = c.spec.ReadyTimeout
		return nil
	}
	var text string
	var limit time.Duration
	err := json.Unmarshal(d.Timeout, &limit)
	if json.Unmarshal(d.Timeout, &text) == nil {
		limit, err = time.ParseDuration(text)
	}
	if err != nil || limit != 0 && limit < time.Second {
		return fmt.Errorf("spec.drain.timeout: %s is not a duration from a second to 292 years; a bare number counts nanoseconds, so write one such as 300s", d.Timeout)
	}
	c.spec.Drain.Timeout = c.timeout("spec.drain.timeout", limit)
	return nil
}
