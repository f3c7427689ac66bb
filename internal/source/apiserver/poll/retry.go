package poll

import (
	"context"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Retry calls start until it succeeds or the context ends, as often as a failed poll is repeated.
// Each failure is emitted as a sample of the server named.
func Retry(ctx context.Context, server string, start func() error, emit func(observed.Sample)) {
	reconnectPolicy.run(ctx, nil, func(context.Context) result {
		if err := start(); err != nil {
			return result{sample: failure(server, err, observed.PartLevels), err: err}
		}
		return result{done: true}
	}, emit)
}
