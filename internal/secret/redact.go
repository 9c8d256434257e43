package secret

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

// redactedText is JSON, since some types of Secret must hold that.
const redactedText = `{"redacted":true}`

var redactedData = base64.StdEncoding.EncodeToString([]byte(redactedText))

// redactedCopy stands for a value in another object. It is base64, since the field may have to be.
const redactedCopy = "RedactedBySsaSim"

// Redact returns an object that a server would still accept, without its secret values and without copies of the known
// ones. A Helm record is stripped, and keeps its redacted manifest.
func (k *Known) Redact(object map[string]any) (map[string]any, error) {
	if !Holds(object) {
		return k.redactCopies(object), nil
	}
	redacted := replaceValues(object, func(path []string) any {
		if path[0] == "metadata" {
			return redactedText
		}
		return redactedData
	})
	if !helmrelease.IsRecord(object) {
		return redacted, nil
	}
	record, err := helmrelease.Decode(object)
	if errors.Is(err, helmrelease.ErrTooLarge) {
		return nil, err
	}
	if err != nil {
		return redacted, nil //nolint:nilerr // It only looked like a record.
	}
	record.Strip()
	if err := k.redactManifest(record); err != nil {
		return nil, err
	}
	return helmrelease.WithRecord(redacted, record), nil
}

// redactCopies leaves alone what ties objects together, since a plan would go wrong without it.
func (k *Known) redactCopies(object map[string]any) map[string]any {
	if api.RefTo(object).IsCRD() {
		return object
	}
	tiesObjects := func(key string) bool {
		isSelection := key == "labels" || key == "selector" || key == "matchLabels"
		return identity.Has(key) || isSelection || strings.HasSuffix(key, "Name")
	}
	return jsonvalue.MapAt(mapTexts(object, tiesObjects, k.standIns().inText))
}

func (k *Known) redactManifest(record *helmrelease.Record) error {
	objects, err := record.Objects()
	if err != nil {
		return err
	}
	ofRevision := Know(objects...) // The live Secrets may have other values by now.
	for i := range objects {
		objects[i], err = ofRevision.Redact(k.redactCopies(objects[i]))
		if err != nil {
			return err
		}
	}
	text, err := manifest.Marshal(objects...)
	record.Manifest = string(text)
	return err
}

// HasStandIns reports an object in which Redact has replaced something.
func HasStandIns(object map[string]any) (found bool) {
	if helmrelease.IsRecord(object) {
		record, err := helmrelease.Decode(object)
		return err == nil && record.HasStandIns()
	}
	isSecret := Is(object)
	mapTexts(object, identity.Has, func(text string) string {
		isValue := isSecret && (text == redactedData || text == redactedText || text == "{}")
		found = found || isValue || strings.Contains(text, redactedCopy)
		return text
	})
	return found
}

// AssumeValues returns a redacted Secret with a manifest's values in the places that both have. It also returns the
// paths at which another manager may own one of those values.
func AssumeValues(redacted, config map[string]any) (map[string]any, fieldset.Set) {
	var paths [][]string
	assumed := replaceValues(redacted, func(path []string) any {
		value := jsonvalue.At(redacted, path...)
		key := path[len(path)-1]
		if path[0] == "metadata" {
			given, isGiven := jsonvalue.At(config, path...).(string)
			wasRedacted := value == redactedText || value == "{}" // Older dumps have {} for a copy of the object.
			if !isGiven || !wasRedacted {
				return value
			}
			paths = append(paths, fieldKeys("metadata", "annotations", key))
			return given
		}
		given, isGiven := dataFor(config, key)
		if !isGiven {
			return value
		}
		paths = append(paths, fieldKeys(data, key), fieldKeys(stringData, key))
		return given
	})
	return assumed, fieldset.Of(paths...)
}

// dataFor returns what a manifest would store under a key of data.
func dataFor(config map[string]any, key string) (string, bool) {
	if text, given := jsonvalue.At(config, stringData, key).(string); given {
		return base64.StdEncoding.EncodeToString([]byte(text)), true
	}
	encoded, given := jsonvalue.At(config, data, key).(string)
	_, err := base64.StdEncoding.DecodeString(encoded)
	return encoded, given && err == nil
}

func fieldKeys(names ...string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = fieldset.FieldKey(name)
	}
	return keys
}
