// Package parallel spreads independent work over several goroutines.
package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Map is MapLimited on all cores.
func Map[In, Out any](inputs []In, f func(In) (Out, error)) ([]Out, error) {
	return MapLimited(runtime.GOMAXPROCS(0), inputs, f)
}

// MapLimited returns f of each input, in order, or the error of the first input that fails. It starts no more work
// after a failure.
//
// Each goroutine takes many inputs. One for each input would grow its stack anew, which costs a large plan a twentieth.
func MapLimited[In, Out any](limit int, inputs []In, f func(In) (Out, error)) ([]Out, error) {
	outputs, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	var taken atomic.Int64
	take := func() int { return int(taken.Add(1)) - 1 }
	var workers errgroup.Group
	for range min(limit, len(inputs)) {
		workers.Go(func() error {
			for i := take(); i < len(inputs); i = take() {
				outputs[i], errs[i] = f(inputs[i])
				if errs[i] != nil {
					taken.Store(int64(len(inputs)))
					return errs[i]
				}
			}
			return nil
		})
	}
	if workers.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return outputs, nil
}
