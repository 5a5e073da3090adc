package main

import (
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func whyPodLines(detail *client.PodDetail, now time.Time) (lines []string) {
	name := detail.Namespace + "/" + detail.Name
	for i, pod := range detail.Pods {
		title := name + wording.If(i > 0, ", an earlier pod of that name") + ": " + pod.State
		title += wording.Prefixed(", node ", pod.Node) + wording.If(pod.OwnerKind != "Pod", ", "+pod.OwnerKind+" "+pod.OwnerName)
		lines = paragraphs(lines, append([]string{title}, subtable(podRows(pod, now))...))
	}
	if detail.Unlisted > 0 {
		oldest := detail.Pods[len(detail.Pods)-1]
		lines = paragraphs(lines, []string{fmt.Sprintf("%s had this name before. To see further back: rollbook why pod/%s --at %s",
			wording.Count(detail.Unlisted, "more pod"), name, formatTimeMillis(oldest.Left))})
	}
	return lines
}

func podRows(pod client.Pod, now time.Time) [][]string {
	rows := [][]string{{"Why", pod.Message}}
	if !pod.Left.IsZero() {
		rows = append(rows, []string{"When", formatTime(pod.Left) + ", " + age(pod.Left, now) + " ago"})
	}
	if r := pod.Removal; r != nil && r.Target != "" {
		rows = append(rows, []string{"For", "target " + wording.WithImages(r.Target, r.Images)})
	} else if r != nil {
		rows = append(rows, []string{"For", "a hold" + wording.Prefixed(": ", r.Hold)})
	}
	label := "Held up"
	for _, wait := range pod.Waits {
		rows, label = append(rows, []string{label, fmt.Sprintf("%s from %s, %s: %s", formatSeconds(wait.Seconds), formatTime(wait.Start), wait.Reason, wait.Message)}), ""
	}
	if r := pod.Removal; r != nil {
		rows = append(rows, []string{"Replacement", replacementText(pod)})
		if r.Unanswered {
			rows = append(rows, []string{"Note", "The answer to rollbook's request was lost, and the pod then left. It may have left earlier than shown."})
		}
	}
	for _, b := range pod.Blocks {
		rows = append(rows, []string{"Blocks", fmt.Sprintf("%s in %s, for %s now. %s: %s", b.Node, b.Rollout, age(b.Since, now), b.Reason, b.Cause)})
		if b.Remedy != "" {
			rows = append(rows, []string{"Next", b.Remedy})
		}
	}
	return rows
}

func replacementText(pod client.Pod) string {
	next := pod.Removal.Replacement
	switch {
	case next == nil && pod.OwnerKind == "Pod":
		return "None: the pod had no controller."
	case next == nil:
		return "None was seen."
	case next.Ready.IsZero():
		return next.Name + wording.Prefixed(" on ", next.Node) + " has not been Ready" + wording.Prefixed(": ", next.Problem)
	}
	return fmt.Sprintf("%s was Ready on %s at %s, %s later", next.Name, next.Node, formatTime(next.Ready), formatSeconds(next.Ready.Sub(pod.Removal.Time).Seconds()))
}
