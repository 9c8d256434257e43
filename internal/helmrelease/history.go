package helmrelease

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// History is what helm upgrade --install takes from the records of a release.
type History struct {
	// Last is the latest revision, or nil if there is none.
	Last *Record
	// Current is the revision that the upgrade compares with. It is nil if Helm installs, or refuses.
	Current *Record
	// Refusal is why Helm does not start.
	Refusal error
	// Sources are the objects that hold Last and the latest revision that is deployed.
	Sources []map[string]any
}

// mostUnpacked bounds how many records one history unpacks. With Helm's labels on them, it needs two.
const mostUnpacked = 20

// ReadHistory unpacks only the records that it needs, one at a time. Like Helm, it passes over those that are not
// records after all.
func ReadHistory(release string, objects []map[string]any) (History, error) {
	var h History
	unpacked := 0
	for _, object := range latestFirst(objects) {
		status := jsonvalue.TextAt(object, "metadata", "labels", "status")
		if h.Last != nil && status != "" && status != "deployed" {
			continue
		}
		unpacked++
		if unpacked > mostUnpacked {
			return h, fmt.Errorf("none of the latest %d records of the release %s is deployed", mostUnpacked, release)
		}
		record, err := Decode(object)
		if errors.Is(err, ErrTooLarge) {
			return h, err
		}
		if err == nil && record.Name == release && h.add(record, object) {
			return h, nil
		}
	}
	h.withoutDeployed()
	return h, nil
}

func latestFirst(objects []map[string]any) []map[string]any {
	revision := func(object map[string]any) int {
		name := jsonvalue.TextAt(object, "metadata", "name")
		number, _ := strconv.Atoi(name[strings.LastIndex(name, "v")+1:]) // A stray object comes last.
		return number
	}
	return slices.SortedStableFunc(slices.Values(objects), func(a, b map[string]any) int {
		return cmp.Compare(revision(b), revision(a))
	})
}

// add takes the next older record, and reports whether the history is complete.
func (h *History) add(record *Record, source map[string]any) bool {
	status := record.Info.Status
	isLast := h.Last == nil
	if isLast || status == "deployed" {
		h.Sources = append(h.Sources, source)
	}
	if isLast {
		h.Last = record
	}
	if status == "deployed" {
		h.withDeployed(record)
		return true
	}
	return isLast && status == "uninstalled"
}

func (h *History) isPending() bool { return strings.HasPrefix(h.Last.Info.Status, "pending-") }

func (h *History) withDeployed(deployed *Record) {
	if h.isPending() {
		h.Refusal = h.pending(deployed.Version)
		return
	}
	h.Current = deployed
}

// withoutDeployed decides what Helm does if no revision is deployed.
func (h *History) withoutDeployed() {
	if h.Last == nil {
		return
	}
	if h.isPending() {
		h.Refusal = h.pending(0)
		return
	}
	status := h.Last.Info.Status
	if status == "failed" || status == "superseded" {
		h.Current = h.Last
		return
	}
	h.Refusal = fmt.Errorf("revision %d is %s and none is deployed, so Helm refuses to upgrade", h.Last.Version, status)
}
