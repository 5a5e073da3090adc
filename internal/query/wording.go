package query

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// situation is a reason with all that its words draw on. An event that is read
// alone has only the reason and the two names, and the words must do without the rest.
type situation struct {
	event.Reason
	rollout string
	// node is empty if the reason is the rollout's.
	node  string
	phase event.NodePhase
	// pods and nodes are the ones that the planner names.
	pods  []event.Ref
	nodes []string
	state *state.State
}

// advice is a reason in words.
type advice struct {
	// cause is a clause that can follow a colon.
	cause string
	// next is whole sentences, or empty if the wait ends by itself. A command
	// comes last and has no full stop, so that it can be copied.
	next string
}

// wordings each know the reasons of one part of a rollout, and return nothing for the others.
func wordings() []func(situation) advice {
	return []func(situation) advice{wordDeferral, wordQueue, wordDrain, wordStep, wordJob, wordBaseline, wordEnd, wordWait, wordStall, wordVersion, wordPace}
}

func (s situation) advice() advice {
	for _, word := range wordings() {
		if a := word(s); a.cause != "" {
			return a
		}
	}
	// The journal of a later release can hold a code that this one has no words for.
	return advice{cause: string(s.Code)}
}

func (s situation) message() string {
	if s.Code == "" {
		return ""
	}
	a := s.advice()
	if s.phase == event.Failed && !s.Code.DrainGaveUp() {
		a.next = s.repair(a.next)
	}
	return Plain(sentence(a.cause) + after(" ", a.next))
}

var fieldFirst = regexp.MustCompile(`^([a-z]+[A-Z.]|rollbook)`)

// sentence leaves the spelling of a field's name alone.
func sentence(clause string) string {
	if fieldFirst.MatchString(clause) {
		return clause + "."
	}
	return capitalized(clause) + "."
}

// underlying words the Cause of a reason whose other fields are filled for it.
func (s situation) underlying() advice {
	s.Code, s.Cause = s.Cause, ""
	return s.advice()
}

// repair says how a failed node gets back into service, after the step that its cause calls for.
func (s situation) repair(first string) string {
	ways := "a fixed or reverted template repairs the node, and it is released if it heals by itself. To try it again: " + s.retry()
	if s.spec().Version != nil {
		ways = s.nextAttempt()
	}
	if s.spec().Mode == event.Observe {
		ways = "the failure ends when the template is fixed or reverted, or the pod heals by itself."
	}
	if first == "" || strings.HasSuffix(first, ".") {
		return strings.TrimSpace(first + " " + capitalized(ways))
	}
	if strings.HasSuffix(ways, ".") {
		return capitalized(ways) + " " + first
	}
	// A semicolon ends the command for a shell as well as for a reader.
	return first + "; " + ways
}

// spec returns the zero Spec if the rollout is not at hand.
func (s situation) spec() event.Spec {
	if s.state != nil {
		if r := s.state.Rollout(s.rollout); r != nil {
			return r.Spec
		}
	}
	return event.Spec{}
}

func (s situation) nodeWord() string { return shellWord(cmp.Or(s.node, "NODE")) }

func (s situation) requestUpgrade() string {
	return fmt.Sprintf("kubectl annotate node %s %s=%s --overwrite", s.nodeWord(), v1alpha1.UpgradeRequested, shellWord(s.rollout))
}

// patchSpec returns the command that sets fields, given as the inside of a JSON object.
func (s situation) patchSpec(fields string) string {
	return fmt.Sprintf(`kubectl patch noderollout %s --type=merge -p '{"spec":{%s}}'`, shellWord(s.rollout), fields)
}

func kubectl(verb, kind string, object event.Ref) string {
	return "kubectl " + when(object.Namespace != "", "-n "+shellWord(object.Namespace)+" ") + verb + " " + kind + " " + shellWord(object.Name)
}

// podList names the pods, or says otherwise if none are known.
func (s situation) podList(otherwise string) string {
	if len(s.pods) == 0 {
		return otherwise
	}
	return byNumber(len(s.pods), "pod ", "pods ") + Names(refNames(s.pods))
}

func (s situation) detail() string { return after(": ", quoted(s.Detail)) }

// setting names a field, with its value if that is known.
func setting(field string, value time.Duration) string {
	return field + when(value != 0, " ("+span(value)+")")
}

func selectorText(selector *event.Selector) string {
	if selector == nil {
		return ""
	}
	terms := make([]string, len(selector.Requirements))
	for i, r := range selector.Requirements {
		switch {
		case r.Operator == event.Exists:
			terms[i] = r.Key
		case r.Operator == event.DoesNotExist:
			terms[i] = "!" + r.Key
		case r.Operator == event.In && len(r.Values) == 1:
			terms[i] = r.Key + "=" + r.Values[0]
		default:
			terms[i] = fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), strings.Join(r.Values, ","))
		}
	}
	return Clip(strings.Join(terms, ","), detailLength)
}
