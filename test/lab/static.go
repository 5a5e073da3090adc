package lab

// StopSchedulerAndKubelets leaves binding pods, writing their status and ending their grace periods to the caller,
// for as long as the lab runs. Both programs read every change to a pod, which takes much of the CPU time when there are many.
func (l *Lab) StopSchedulerAndKubelets() {
	l.server(scheduler).Kill()
	l.server(kwok).Kill()
}
