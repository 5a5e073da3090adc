package v1alpha1

// Notify sends messages to a chat channel, through a webhook such as Slack's or Mattermost's.
type Notify struct {
	// Credentials is the name of a directory under rollbook run --credentials. Its file url is the
	// webhook's address.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Credentials string `json:"credentials"`

	// Events are what to send a message about.
	// +kubebuilder:default={Stalled,Halted,NodeFailed,AwaitingApproval,Complete}
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=6
	// +listType=set
	Events []NotifyEvent `json:"events,omitempty"`
}

// NotifyEvent is something that a message can be about.
// +kubebuilder:validation:Enum=Started;Stalled;Halted;NodeFailed;AwaitingApproval;Complete
type NotifyEvent string
