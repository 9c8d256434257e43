// Package parallel spreads independent work over several goroutines.
package parallel

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"runtime"
)

// Map is MapLimited on all cores.
func Map[In, Out any](inputs []In, f func(In) (Out, error)) ([]Out, error) {
	return MapLimited(runtime.GOMAXPROCS(0), inputs, f)
}

// MapLimited returns f of each input, in order, or the error of the first input that fails. It starts no more work
// after a failure.
func MapLimited[In, Out any](limit int, inputs []In, f func(In) (Out, error)) ([]Out, error) {
	outputs, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(limit)
	for i := 0; i < len(inputs) && failed.Err() == nil; i++ {
		group.Go(func() error {
			outputs[i], errs[i] = f(inputs[i])
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return outputs, nil
}
