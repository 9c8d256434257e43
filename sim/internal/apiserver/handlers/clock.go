package handlers

import (
	"cmp"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// amend has the last word on each record that the request stores.
func (c *call) amend(before, after *storage.Record) *storage.Record {
	if after.Key == c.key {
		sent := c.sent
		if c.endpoint.Body != nil {
			sent = nil
		}
		after = c.kind.KeepNewer(before, after, sent, c.Subresource)
	}
	if c.server.config.Clock == nil {
		return after
	}
	return c.onOwnClock(before, after)
}

// onOwnClock replaces what upstream's code took from the wall clock or at random, so that runs repeat.
func (c *call) onOwnClock(before, after *storage.Record) *storage.Record {
	replacements, given := map[string]string{}, map[string]bool{}
	note := func(text string) string {
		given[text] = true
		return text
	}
	replaceTexts(c.sent, note)
	if before == nil {
		replacements[after.Metadata("uid")] = c.server.newUID(after.Key, c.now)
	} else {
		replaceTexts(before.Content, note)
	}
	for at := c.began.Truncate(time.Second); !at.After(time.Now()); at = at.Add(time.Second) {
		if !given[timestamp(at)] {
			replacements[timestamp(at)] = timestamp(c.now)
		}
	}
	content := replaceTexts(fieldset.WithManagedFields(after.Content, nil), func(text string) string {
		return cmp.Or(replacements[text], text)
	}).(api.Object)
	if deleted := after.Metadata("deletionTimestamp"); deleted != before.Metadata("deletionTimestamp") {
		grace, _ := jsonvalue.At(content, "metadata", "deletionGracePeriodSeconds").(int64)
		content = jsonvalue.With(content, timestamp(c.now.Add(time.Duration(grace)*time.Second)), "metadata",
			"deletionTimestamp")
	}
	if before == nil {
		content = jsonvalue.With(content, timestamp(c.now), "metadata", "creationTimestamp")
	}
	content = fieldset.WithManagedFields(content, fieldset.ManagedFields(after.Content))
	if jsonvalue.Equal(content, after.Content) {
		return after
	}
	return &storage.Record{
		Key:            after.Key,
		Content:        content,
		Size:           after.Size,
		Reserves:       after.Reserves,
		HasNewerFields: after.HasNewerFields,
	}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (s *Server) newUID(key storage.Key, now time.Time) string {
	return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, key, s.store.Revision(), now.UnixNano())).String()
}

// replaceTexts returns a value with each string in it replaced. It shares what stays the same.
func replaceTexts(value any, replace func(string) string) any {
	switch content := value.(type) {
	case string:
		return replace(content)
	case api.Object:
		out := jsonvalue.EditMap(content)
		for key, child := range content {
			if replaced := replaceTexts(child, replace); !jsonvalue.Same(replaced, child) {
				out.Set(key, replaced)
			}
		}
		return out.Map()
	case []any:
		out := jsonvalue.EditList(value, len(content))
		for _, item := range content {
			out.Append(replaceTexts(item, replace))
		}
		return out.List()
	}
	return value
}
