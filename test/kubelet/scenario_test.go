package kubelet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/kubelet"
)

func TestCheck(t *testing.T) {
	scenario := kubelet.Scenario{Never: []kubelet.Observation{kubelet.RestartsFell}, Steps: []kubelet.Step{
		{Do: kubelet.Create, Want: []kubelet.Observation{kubelet.RestartsGrew}},
		{Do: kubelet.Evict, Want: []kubelet.Observation{kubelet.PodTerminating, kubelet.PodEnded, kubelet.PodGone}},
	}}
	type pods = []kubelet.PodState
	var (
		none        = kubelet.PodState{}
		once        = kubelet.PodState{Exists: true, Restarts: 1}
		twice       = kubelet.PodState{Exists: true, Restarts: 2, Ready: true}
		ended       = kubelet.PodState{Exists: true, Restarts: 2, Ended: true}
		terminating = kubelet.PodState{Exists: true, Restarts: 2, Terminating: true}
		both        = kubelet.PodState{Exists: true, Restarts: 2, Terminating: true, Ended: true}
	)
	for name, test := range map[string]struct {
		pods    pods
		wantErr string
	}{
		"repeats and other changes are passed over": {pods{none, once, twice, terminating, both, none}, ""},
		"a change is missing":                       {pods{none, twice, terminating, none}, "observed [RestartsGrew PodTerminating PodGone]"},
		"the order is wrong":                        {pods{none, ended, both, none}, "observed [RestartsGrew PodEnded PodTerminating PodGone]"},
		"the end is missing":                        {pods{none, twice, terminating, both}, "observed [RestartsGrew PodTerminating PodEnded]"},
		"what must never happen does":               {pods{none, twice, once, terminating, both, none}, "RestartsFell must never"},
	} {
		t.Run(name, func(t *testing.T) {
			var states []kubelet.State
			for _, pod := range test.pods {
				states = append(states, kubelet.State{Pod: pod})
			}
			if err := scenario.Check(states); test.wantErr == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.wantErr)
			}
		})
	}
}
