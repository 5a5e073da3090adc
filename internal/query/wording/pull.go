package wording

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

var (
	pullReason  = regexp.MustCompile(`\b(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)\b`)
	quotedImage = regexp.MustCompile(`(?:image|reference|name|tag) "([^" ]+)"`)
)

// pullFailure says that a node cannot pull the image of the reason's pod, as the rest of a sentence that begins with the node.
func (s Situation) pullFailure() (text string, fails bool) {
	if code := cmp.Or(s.Cause, s.Code); code != event.PodNotReady && code != event.ValidatorPending && code != event.ImagePullFailed {
		return "", false
	}
	return s.cannotPull(" in pod " + s.Object.String())
}

// cannotPull shortens the reason's Detail, if that is about a pull. where follows the kubelet's code.
// The kubelet names the image up to four times, and gives the registry's answer last. This keeps one name and the answer.
func (s Situation) cannotPull(where string) (text string, fails bool) {
	reasons := pullReason.FindAllString(s.Detail, -1)
	if len(reasons) == 0 {
		return "", false
	}
	image := s.unpulledImage()
	answer := afterLast(afterLast(s.Detail, reasons[len(reasons)-1]), image)
	return "cannot pull " + cmp.Or(image, "an image") + Prefixed(": ", Quote(strings.TrimLeft(answer, `": `))) + " (" + reasons[0] + where + ")", true
}

// afterLast returns the whole text if it does not have the part.
func afterLast(text, part string) string {
	if at := strings.LastIndex(text, part); part != "" && at >= 0 {
		return text[at+len(part):]
	}
	return text
}

// unpulledImage returns the image as the template has it, since the kubelet may add a registry to the name or give no name.
func (s Situation) unpulledImage() string {
	var images []string
	if pod := s.known().Pods.Get(s.Object.Namespace, s.Object.Name); pod != nil && pod.DaemonSet != "" {
		for revision := range s.State.Revisions.In(pod.Namespace) {
			if revision.DaemonSet == pod.DaemonSet && revision.Hash == pod.Revision {
				images = revision.Images
			}
		}
	}
	quoted := quotedImage.FindStringSubmatch(s.Detail)
	for _, image := range images {
		if quoted == nil && len(images) == 1 || quoted != nil && strings.HasSuffix(quoted[1], "/"+image) {
			return image
		}
	}
	if quoted == nil {
		return ""
	}
	return quoted[1]
}
