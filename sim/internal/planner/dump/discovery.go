package dump

import "context"

// ReadDiscovery notes in the Survey what the cluster is, and all that it serves.
func (r *Reader) ReadDiscovery(ctx context.Context) error {
	found, err := r.cluster.Discover(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.survey.Version = found.Version
	r.survey.Discovery = found.Lists
	r.survey.DiscoveryInOrder = true
	r.survey.Undiscovered = found.Failed
	return err
}
