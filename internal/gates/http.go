package gates

import (
	"context"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/outbound"
)

// httpClient queries the gates that have a URL.
type httpClient struct{ outbound.Client }

func (w httpClient) askHTTP(ctx context.Context, gate v1alpha1.Endpoint) answer {
	r, err := w.Get(ctx, gate.URL, gate.Credentials)
	if err != nil {
		return fail(err.Error())
	}
	return answer{r.Succeeded(), r.Message()}
}
