package wording

// ListRolloutsIn returns the command that lists the rollouts in a context of the kubeconfig.
func ListRolloutsIn(context string) string {
	return "kubectl --context " + shellQuote(context) + " get noderollouts"
}
