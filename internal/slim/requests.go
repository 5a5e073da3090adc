package slim

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rollbook/rollbook/internal/event"
)

// requests returns roughly what the scheduler sets aside for a pod: the sum of its containers' requests.
// It leaves init containers out, which can only make a cluster look less full than it is.
func requests(p *corev1.Pod) (event.Compute, []event.Device) {
	var sum corev1.ResourceList
	if containers := p.Spec.Containers; len(containers) == 1 {
		sum = containers[0].Resources.Requests
	} else {
		sum = corev1.ResourceList{}
		for i := range containers {
			for name, amount := range containers[i].Resources.Requests {
				sum[name] = *resource.NewMilliQuantity(int64(min(1000*(approximate(sum[name])+approximate(amount)), math.MaxInt64/2)), resource.DecimalSI)
			}
		}
	}
	return compute(sum), devices(sum)
}

func compute(amounts corev1.ResourceList) event.Compute {
	limited := func(amount float64) int32 { return int32(min(math.Round(amount), math.MaxInt32)) }
	return event.Compute{
		MilliCPU:  limited(approximate(amounts[corev1.ResourceCPU]) * 1000),
		MemoryMiB: limited(approximate(amounts[corev1.ResourceMemory]) / (1 << 20)),
	}
}

// approximate takes no longer for a huge exponent, as exact arithmetic would.
func approximate(amount resource.Quantity) float64 {
	if amount.IsZero() {
		return 0
	}
	return amount.AsApproximateFloat64()
}
