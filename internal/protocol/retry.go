package protocol

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// maxAttempts bounds how often an apply starts again because somebody else wrote.
const maxAttempts = 50

var (
	// errStartAgain is for another's write after which the claim cannot simply be repeated.
	errStartAgain = errors.New("somebody else wrote to a target")
	// errDeleted is for an object that has gone since the apply first saw it.
	errDeleted = errors.New("the object was deleted")
)

// untilSettled starts again whenever another write comes first, but never on an object that has gone.
func (a *apply) untilSettled(ctx context.Context, live api.Object) (api.Object, error) {
	if err := a.checkPreconditions(live); err != nil {
		return nil, err
	}
	for {
		a.uid = api.Metadata(live, "uid")
		stored, err := a.attempt(ctx, live)
		if errors.Is(err, errStartAgain) || lostRace(err, live) && a.mayRetry(err) {
			live, err = a.readAgain(ctx, err)
			if err == nil {
				continue
			}
		}
		if errors.Is(err, errDeleted) {
			return a.afterDeletion()
		}
		return stored, err
	}
}

func (a *apply) mayRetry(err error) bool {
	return a.attempts < maxAttempts && !errors.As(err, new(failedPrecondition))
}

// lostRace reports a write that failed because the object is no longer the one that it built on.
func lostRace(err error, base api.Object) bool {
	return api.IsOptimisticLockFailure(err) || apierrors.IsNotFound(err) && base != nil
}

// readAgain waits a moment after a lost race, and returns the object as it is now.
func (a *apply) readAgain(ctx context.Context, cause error) (api.Object, error) {
	a.attempts++
	if a.attempts >= maxAttempts {
		return nil, fmt.Errorf("other writers came between each of %d attempts: %w", maxAttempts, cause)
	}
	select {
	case <-time.After(rand.N(time.Duration(a.attempts) * 2 * time.Millisecond)):
	case <-ctx.Done():
	}
	live, err := a.server.Get(ctx)
	if err != nil {
		return nil, err
	}
	deleted := a.uid != "" && a.uid != api.Metadata(live, "uid")
	if deleted && a.wroteWhileTerminating() {
		return nil, errDeleted
	}
	if err := a.checkPreconditions(live); err != nil {
		return nil, err
	}
	if deleted {
		return nil, errDeleted
	}
	return live, nil
}

// wroteWhileTerminating reports an apply that may itself have removed the object's last finalizer.
func (a *apply) wroteWhileTerminating() bool {
	return api.Metadata(a.written, "deletionTimestamp") != ""
}

// afterDeletion ends an apply whose object has gone. If the values were written, the apply came first.
func (a *apply) afterDeletion() (api.Object, error) {
	a.handedOver = false
	if a.written == nil {
		return nil, a.deletedError()
	}
	if !a.wroteWhileTerminating() {
		a.warn("somebody deleted the object as soon as it was applied")
	}
	a.finish()
	return a.written, nil
}

func (a *apply) deletedError() error {
	return apierrors.NewConflict(a.Resource, a.Name,
		errors.New("the object was deleted while this apply ran, and is not created again"))
}

// A failedPrecondition looks like a lost race, but no further attempt would meet it.
type failedPrecondition struct{ *apierrors.StatusError }

// checkPreconditions holds a configuration to the uid and resourceVersion that it
// names. After a lost race, somebody has written since that version.
func (a *apply) checkPreconditions(live api.Object) error {
	refuse := func(name string) error {
		wanted := api.Metadata(a.Config, name)
		cause := fmt.Errorf("the configuration is for %s %s, which the object does not have", name, wanted)
		return failedPrecondition{apierrors.NewConflict(a.Resource, a.Name, cause)}
	}
	uid := api.Metadata(a.Config, "uid")
	version := api.Metadata(a.Config, "resourceVersion")
	isOutdated := a.attempts > 0 || live != nil && version != api.Metadata(live, "resourceVersion")
	switch {
	case live == nil && a.Subresource != "":
		return failedPrecondition{apierrors.NewNotFound(a.Resource, a.Name)}
	case uid != "" && uid != api.Metadata(live, "uid"):
		return refuse("uid")
	case version != "" && isOutdated:
		return refuse("resourceVersion")
	}
	return nil
}
