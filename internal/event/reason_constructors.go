package event

// NoReason is the zero Reason, which says that nothing is in the way.
var NoReason Reason

// When returns the reason if it applies, and else NoReason.
func When(applies bool, why Reason) Reason {
	if !applies {
		return NoReason
	}
	return why
}

// Reason returns the reason that has this code and no details.
func (c Code) Reason() Reason { return Reason{Code: c} }

// About returns the reason that has this code and names an object.
func (c Code) About(object Ref) Reason { return Reason{Code: c, Object: object} }

// WithProblem returns the reason that has this code and names a pod, with the kubelet's message about it.
func (c Code) WithProblem(pod *Pod) Reason {
	return Reason{Code: c, Object: pod.Ref, Detail: pod.Problem}
}

// CausedBy returns the reason that has this code, and the cause's code and details.
func (c Code) CausedBy(cause Reason) Reason {
	cause.Code, cause.Cause = c, cause.Code
	return cause
}
