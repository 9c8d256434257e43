// Package manifest reads Kubernetes objects as people save them: YAML or JSON,
// in UTF-8 or (with a byte-order mark) UTF-16, as several documents or Lists.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// MaxObjectSize is the size, as JSON, of the largest object that is read.
const MaxObjectSize = 64 << 20

// ErrEmpty is for callers to report input that should have held something.
var ErrEmpty = errors.New("it holds no documents")

var errTooLarge = fmt.Errorf("the object is larger than the limit of %d MiB", MaxObjectSize>>20)

// Document is one object. It stays JSON until it is needed, because decoded
// objects take ten times the memory.
type Document struct {
	// Place names the file, the line and the item that the object came from.
	Place string
	JSON  []byte
}

// Object decodes the document.
func (d Document) Object() (map[string]any, error) {
	var object map[string]any
	if err := kjson.Unmarshal(d.JSON, &object); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Place, err)
	}
	return object, nil
}

// Objects decodes documents.
func Objects(documents []Document) ([]map[string]any, error) {
	return parallel.Map(documents, Document.Object)
}

// Parse returns the objects in data.
func Parse(data []byte) ([]map[string]any, error) {
	documents, err := Reader{}.Read("", bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return Objects(documents)
}

// Reader reads documents. The zero value is ready to use.
type Reader struct {
	// KeepDuplicates keeps repeated YAML keys in the JSON, for a server to
	// judge. Otherwise the last one counts, as in kubectl.
	KeepDuplicates bool
	// Recursive includes the folders within a folder.
	Recursive bool
	// Progress, if set, is called from several goroutines as pieces are read.
	Progress func(done, total int)
}

// Read returns the objects in a stream, with Lists flattened and empty
// documents left out. The result is nil only if there was not even an empty List.
// The name is for errors.
func (r Reader) Read(name string, input io.Reader) ([]Document, error) {
	pieces, err := split(name, transform.NewReader(input, unicode.BOMOverride(encoding.UTF8Validator)))
	if err != nil {
		return nil, err
	}
	tick := parallel.Counter(len(pieces), r.Progress)
	groups, err := parallel.Map(pieces, func(p piece) ([]Document, error) {
		defer tick()
		return r.decode(p)
	})
	var documents []Document
	for _, group := range groups {
		documents = Join(documents, group)
	}
	return documents, err
}

// Join appends documents, and gives nil only if both are nil.
func Join(documents, more []Document) []Document {
	if documents == nil {
		return more
	}
	return append(documents, more...)
}

// A piece is text that can be decoded on its own.
type piece struct {
	place string
	text  []byte
	item  bool // the text is a YAML list of one object
}

func place(name string, line int) string {
	if name == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s:%d", name, line)
}

func split(name string, text io.Reader) ([]piece, error) {
	var pieces []piece
	reader := yaml.NewYAMLReader(bufio.NewReader(text))
	for line := 1; ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return pieces, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place(name, line), err)
		}
		if bytes.Contains(document, []byte("\r---")) { // YAML ends a line at a lone CR too, and the reader does not.
			within, err := split(name, bytes.NewReader(bytes.ReplaceAll(document, []byte("\r"), []byte("\n"))))
			if pieces = append(pieces, within...); err != nil {
				return nil, err
			}
		} else if items := splitList(name, line, document); items != nil {
			pieces = append(pieces, items...)
		} else {
			pieces = append(pieces, piece{place: place(name, line), text: document})
		}
		line += bytes.Count(document, []byte("\n")) + 1
	}
}

func (r Reader) decode(p piece) ([]Document, error) {
	values, err := r.toJSON(p.text)
	if err == nil && p.item {
		err = json.Unmarshal(values[0], &values)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.place, err)
	}
	var documents []Document
	for _, value := range values {
		if documents, err = flatten(documents, Document{Place: p.place, JSON: value}); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func (r Reader) toJSON(text []byte) ([]json.RawMessage, error) {
	if json.Valid(text) {
		return []json.RawMessage{bytes.TrimSpace(text)}, nil
	}
	repeats, err := inspect(text, r.KeepDuplicates)
	if err != nil {
		return nil, err
	}
	var values []json.RawMessage
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, repeats.restore(value))
	}
}

// YAMLToJSON converts one document, and keeps its duplicate keys.
func YAMLToJSON(text []byte) ([]byte, error) {
	values, err := Reader{KeepDuplicates: true}.toJSON(text)
	if err == nil && len(values) == 0 {
		err = ErrEmpty
	}
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
