package registry

import "errors"

// ErrRemovedVersion is wrapped by the error for a version that the CRD does not have.
var ErrRemovedVersion = errors.New("request to convert CR to an invalid group/version")

// Unserved is the error for a built-in kind that the release does not serve, for which no schema would help.
type Unserved struct{ cause error }

func (u Unserved) Error() string { return u.cause.Error() }

func (u Unserved) Unwrap() error { return u.cause }
