package release

import (
	"context"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func awaitWaiters(count int) {
	for {
		queue.mu.Lock()
		waiting := len(queue.waiting)
		queue.mu.Unlock()
		if waiting == count {
			return
		}
		runtime.Gosched()
	}
}

func TestAWaitingReleaseGoesBeforeNewRequestsOfTheRunningOne(t *testing.T) {
	running, other := All[0], All[1]
	leave := running.Hold()
	order := make(chan string, 2)
	var requests sync.WaitGroup
	for i, r := range []*Release{other, running} {
		requests.Go(func() {
			defer r.Hold()()
			order <- Effective().EmulationVersion().String()
		})
		awaitWaiters(i + 1)
	}
	leave()
	requests.Wait()
	assert.Equal(t, other.String(), <-order)
	assert.Equal(t, running.String(), <-order)
}

func TestAWaitEndsWithItsContextAndLetsOthersPass(t *testing.T) {
	defer All[0].Hold()()
	ctx, cancel := context.WithCancel(t.Context())
	var requests sync.WaitGroup
	requests.Go(func() {
		_, _, err := All[1].Enter(ctx)
		assert.ErrorIs(t, err, context.Canceled)
	})
	awaitWaiters(1)
	requests.Go(func() { All[0].Hold()() })
	awaitWaiters(2)
	cancel()
	requests.Wait()
}

func TestARequestWithinARequestDoesNotQueue(t *testing.T) {
	ctx, leave, err := All[0].Enter(t.Context())
	require.NoError(t, err)
	var other sync.WaitGroup
	other.Go(func() { All[1].Hold()() })
	awaitWaiters(1)
	_, leaveInner, err := All[0].Enter(ctx)
	require.NoError(t, err)
	leaveInner()
	leave()
	other.Wait()
}

func TestAnotherReleaseRunsUntilTheLastWebhookHasAnswered(t *testing.T) {
	ctx, leave, err := All[0].Enter(t.Context())
	require.NoError(t, err)
	defer leave()
	resumeFirst := All[0].Pause(ctx)
	resumeSecond := All[0].Pause(ctx)
	resumeFirst()
	All[1].Hold()()
	resumeSecond()
	assert.Equal(t, All[0].String(), Effective().EmulationVersion().String())
}
