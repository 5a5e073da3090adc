package lab

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// Fault is what a [Proxy] does to one request.
type Fault int

// The faults. One that does not apply to a request, such as CutWatch to a get, acts as Pass.
const (
	// Pass forwards the request untouched.
	Pass Fault = iota
	// DropReply lets the request take effect, and breaks the connection in place of the reply.
	DropReply
	// Delay delays the request for Faults.Duration and then forwards it, even if the client has gone.
	Delay
	// DeliverLate breaks the connection at once, and forwards the request after Faults.Duration.
	DeliverLate
	// Throttle answers 429 with Retry-After, and forwards nothing.
	Throttle
	// CutWatch breaks a watch after Faults.Duration.
	CutWatch
	// Expire ends a watch with 410, so that the client must list again.
	Expire
)

func (f Fault) appliesTo(call Call) bool {
	switch f {
	case DropReply, Delay, DeliverLate:
		return call.Verb != "watch"
	case CutWatch, Expire:
		return call.Verb == "watch"
	default:
		return true
	}
}

// Faults configures a [Proxy]. The zero value forwards every request unchanged.
type Faults struct {
	// The probability of each fault, from 0 to 1, for a request that it applies to.
	DropReply, Delay, DeliverLate, Throttle, CutWatch, Expire float64
	// Only, if set, restricts the random faults to the calls that it matches.
	Only func(Call) bool
	// Duration is how long Delay, DeliverLate and CutWatch wait. The default is 1 s.
	Duration time.Duration
	// RetryAfter is the wait that Throttle asks for, in seconds. The default is 1.
	RetryAfter int

	// Before is called before each request is forwarded, and may block. Any result but Pass overrides the random
	// faults. Hooks run concurrently.
	Before func(Call) Fault
	// After is called with the API server's status code before the client gets it, and may block.
	After func(call Call, code int)
}

func (f Faults) pick(random *rand.Rand, call Call) Fault {
	roll := random.Float64()
	for _, option := range []struct {
		fault  Fault
		chance float64
	}{
		{DropReply, f.DropReply}, {Delay, f.Delay}, {DeliverLate, f.DeliverLate},
		{Throttle, f.Throttle}, {CutWatch, f.CutWatch}, {Expire, f.Expire},
	} {
		if !option.fault.appliesTo(call) {
			continue
		}
		if roll -= option.chance; roll < 0 {
			return option.fault
		}
	}
	return Pass
}

// delayMarker and the delay are appended to the user agent of a delayed request. That puts the delay into the
// audit log, so the witness can tell when the client sent the request.
const delayMarker = " lab-held/"

func proxyDelay(userAgent string) time.Duration {
	_, mark, _ := strings.Cut(userAgent, delayMarker)
	delay, _ := time.ParseDuration(mark) // Zero if there is no marker.
	return delay
}

// callOf derives the verb and resource from a request, as the API server does.
func callOf(r *http.Request) Call {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		return Call{Verb: strings.ToLower(r.Method)}
	}
	var call Call
	if parts[0] == "namespaces" && len(parts) > 2 {
		call.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	call.Resource, call.Name, call.Subresource = parts[0], parts[1], parts[2]

	switch watch := r.URL.Query().Get("watch"); {
	case r.Method == http.MethodPost:
		call.Verb = "create"
	case r.Method == http.MethodPut:
		call.Verb = "update"
	case r.Method == http.MethodDelete && call.Name == "":
		call.Verb = "deletecollection"
	case watch == "true" || watch == "1":
		call.Verb = "watch"
	case r.Method == http.MethodGet && call.Name == "":
		call.Verb = "list"
	default:
		call.Verb = strings.ToLower(r.Method)
	}
	return call
}
