package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/host"
)

// Call is what a request asks for, in the terms of RBAC.
type Call struct {
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb                  string
	Resource, Subresource string
	Namespace, Name       string
}

// Writes reports whether the call asks for a change.
func (c Call) Writes() bool { return c.Verb != "get" && c.Verb != "list" && c.Verb != "watch" }

// DeletesPod reports whether the call deletes a pod directly.
func (c Call) DeletesPod() bool { return c.Verb == "delete" && c.Resource == "pods" }

// Evicts reports whether the call goes to the Eviction API.
func (c Call) Evicts() bool { return c.Resource == "pods" && c.Subresource == "eviction" }

// Request is one request as the API server's audit log has it.
type Request struct {
	Call
	User   User
	DryRun bool
	// Code is the HTTP status, or 0 if the API server died before it answered.
	Code int
	// Time is when the request arrived, and Answered when its answer was complete.
	Time, Answered time.Time
	// ProxyDelay is how long a [Proxy] delayed the request.
	ProxyDelay time.Duration
	// PreconditionUID is the UID that a pod's deletion or eviction was conditional on.
	PreconditionUID types.UID
	// UID and ResourceVersion are those of the node or pod that a write returned.
	UID             types.UID
	ResourceVersion string
}

// Accepted reports whether the API server carried the request out.
func (r Request) Accepted() bool { return r.Code >= 200 && r.Code < 300 && !r.DryRun }

// Requests is a list of requests in the order of arrival.
type Requests []Request

// Where returns the requests that match.
func (rs Requests) Where(match func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !match(r) })
}

// Requests returns what the user has asked of the API server since the last
// Reset. It first waits for the answers to the writes that have arrived.
func (l *Lab) Requests(ctx context.Context, user User) (Requests, error) {
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	began := time.Now()
	var requests Requests
	err := host.Poll(ctx, func() (settled bool, err error) {
		requests, settled, err = l.audit.read(began)
		return settled, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	return requests.Where(func(r Request) bool { return r.User == user }), nil
}

// ReadAuditLog returns the requests in the log of an API server that runs with [AuditPolicy].
func ReadAuditLog(path string) (Requests, error) {
	requests, _, err := (&auditLog{path: path}).read(time.Time{})
	return requests, err
}

// auditLog follows the API server's audit file, which has a line for each stage
// of a request.
type auditLog struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests Requests
	// open has the index of each unanswered request, by its audit ID.
	open map[string]int
}

// read returns the requests, and whether every write that arrived before the
// given time has been answered.
func (a *auditLog) read(before time.Time) (Requests, bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.catchUp(); err != nil {
		return nil, false, err
	}
	for _, i := range a.open {
		if r := a.requests[i]; r.Writes() && r.Time.Before(before) {
			return nil, false, nil
		}
	}
	return slices.Clone(a.requests), true, nil
}

// abandonOpen stops waiting for responses that a killed API server will never send.
func (a *auditLog) abandonOpen() {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = a.catchUp() // The next read gets the same error and reports it.
	clear(a.open)
}

// forget drops everything logged so far.
func (a *auditLog) forget() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	err := a.catchUp()
	a.requests, a.open = nil, nil
	return err
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // A last line without a newline is still being written.
		}
		if err != nil {
			return err
		}
		var entry auditEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			return fmt.Errorf("%s at byte %d: %w", a.path, a.offset, err)
		}
		a.offset += int64(len(line))
		a.add(entry)
	}
}

func (a *auditLog) add(entry auditEntry) {
	if entry.Stage == "RequestReceived" {
		if a.open == nil {
			a.open = map[string]int{}
		}
		a.open[entry.AuditID] = len(a.requests)
		a.requests = append(a.requests, entry.request())
	} else if i, ok := a.open[entry.AuditID]; ok {
		a.requests[i] = entry.request()
		a.requests[i].Answered = entry.StageTimestamp
		delete(a.open, entry.AuditID)
	}
}

type auditEntry struct {
	AuditID, Stage, Verb, RequestURI, UserAgent string
	RequestReceivedTimestamp, StageTimestamp    time.Time

	User           struct{ Username User }
	ObjectRef      struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
	// The bodies have no fixed type. A JSON patch, for example, is a list.
	RequestObject, ResponseObject json.RawMessage
}

func (e auditEntry) request() Request {
	r := Request{
		Call:       Call{e.Verb, e.ObjectRef.Resource, e.ObjectRef.Subresource, e.ObjectRef.Namespace, e.ObjectRef.Name},
		User:       e.User.Username,
		DryRun:     strings.Contains(e.RequestURI, "dryRun="),
		Code:       e.ResponseStatus.Code,
		Time:       e.RequestReceivedTimestamp,
		ProxyDelay: proxyDelay(e.UserAgent),
	}

	var sent struct {
		metav1.DeleteOptions
		Eviction *metav1.DeleteOptions `json:"deleteOptions"`
	}
	if json.Unmarshal(e.RequestObject, &sent) == nil {
		options := &sent.DeleteOptions
		if sent.Eviction != nil {
			options = sent.Eviction
		}
		r.DryRun = r.DryRun || len(options.DryRun) > 0
		if options.Preconditions != nil && options.Preconditions.UID != nil {
			r.PreconditionUID = *options.Preconditions.UID
		}
	}
	var returned metav1.PartialObjectMetadata
	if json.Unmarshal(e.ResponseObject, &returned) == nil {
		r.UID, r.ResourceVersion = returned.UID, returned.ResourceVersion
	}
	return r
}
