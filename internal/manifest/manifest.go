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
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "k8s.io/apimachinery/pkg/util/json"
	sigsjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// MaxObjectSize is the size, as JSON, of the largest object that is read.
const MaxObjectSize = 64 << 20

// readSize keeps the system calls for a dump of a gigabyte few.
const readSize = 64 << 10

// ErrEmpty is for callers to report input that should have held something.
var ErrEmpty = errors.New("it holds no documents")

var errTooLarge = fmt.Errorf("the object is larger than the limit of %d MiB", MaxObjectSize>>20)

// Document is one object. It stays JSON until it is needed, because decoded
// objects take ten times the memory.
type Document struct {
	// Place names the file, the line and the item that the object came from.
	Place string
	JSON  []byte
	// Source is the file of a chart that helm template last named before the object, if any.
	Source string
	// ListAnnotations are those of the outermost List that the object is an item of. They are nil just if it is none.
	ListAnnotations map[string]any
	// original is how the object was written, if a Reader was asked to keep that.
	original *original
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
	// SkipKustomizations passes over a folder's kustomization, for a caller that looks for schemas. Otherwise it is
	// refused.
	SkipKustomizations bool
	// KeepDuplicates keeps repeated YAML keys in the JSON, for a server to
	// judge. Otherwise the last one counts, as in kubectl.
	KeepDuplicates bool
	// KeepOriginals keeps the comments and the form of YAML, for [Rewrite].
	KeepOriginals bool
	// Recursive includes the folders within a folder.
	Recursive bool
	// Progress, if set, is told now and then how many objects have been read.
	Progress func(objects int)
}

// Read returns the objects in a stream, with Lists flattened and empty
// documents left out. The result is nil only if there was not even an empty List.
// The name is for errors.
func (r Reader) Read(name string, input io.Reader) ([]Document, error) {
	q := queue{Reader: r}
	buffered := bufio.NewReaderSize(input, readSize)
	stream := newStream(transform.NewReader(buffered, unicode.BOMOverride(encoding.UTF8Validator)))
	for source := ""; stream.nextDocument(); {
		p := piece{name: name, line: stream.line, opening: stream.separatorComment}
		text, err := io.ReadAll(io.LimitReader(stream, MaxObjectSize+1))
		if named, ok := bytes.CutPrefix(text, []byte("# Source: ")); ok {
			named, _, _ = bytes.Cut(named, []byte("\n"))
			source = string(bytes.TrimSpace(named))
		}
		p.text = text
		p.source = source
		if err == nil && len(text) > MaxObjectSize {
			err = q.addLarge(p, stream)
		} else if err == nil {
			err = q.add(splitList(p)...)
		}
		if failure := stream.failure(); failure != nil {
			err = fmt.Errorf("%s: %w", place(name, stream.line), failure)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := q.flush(); err != nil {
		return nil, err
	}
	if r.KeepOriginals {
		keepOriginals(q.pieces, q.groups, q.documents)
	}
	return q.documents, nil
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
	name   string
	line   int
	text   []byte
	item   bool // the text is a YAML list of one object
	source string
	// opening is the comment on the separator above the text.
	opening string
}

func place(name string, line int) string {
	if name == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s:%d", name, line)
}

func (r Reader) decode(p piece) ([]Document, error) {
	at := place(p.name, p.line)
	values, err := r.toJSON(p)
	if err == nil && p.item {
		values[0] = values[0][len("[") : len(values[0])-len("]")]
	}
	if err == nil && bytes.HasPrefix(p.text, []byte("Pulled: ")) && helmPulled.Match(p.text) {
		err = errors.New("this is Helm's report of pulling a chart, not a manifest: " +
			"render a chart that helm pull has saved, or drop these lines with sed '/^Pulled: /d; /^Digest: /d'")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	var documents []Document
	for _, value := range values {
		documents, err = flatten(documents, Document{Place: at, JSON: value, Source: p.source})
		if err != nil {
			return nil, err
		}
	}
	return documents, nil
}

var (
	helmPulled = regexp.MustCompile(`^Pulled: \S+\s+Digest: `)
	// preamble is the comments and blank lines that may come before JSON.
	preamble = regexp.MustCompile(`^(?:\s+|#[^\r\n]*|---\s)*`)
)

func (r Reader) toJSON(p piece) ([]json.RawMessage, error) {
	if values := jsonStream(p.text); values != nil {
		return values, nil
	}
	documents, err := parseYAML(p.text, p.line)
	values := make([]json.RawMessage, len(documents))
	for i := 0; err == nil && i < len(documents); i++ {
		values[i], err = yamlToJSON(documents[i], p.line, r.KeepDuplicates)
	}
	return values, err
}

// jsonStream returns the values of a text that holds only JSON and, between the values, comments. Otherwise it returns
// nil.
func jsonStream(text []byte) (values []json.RawMessage) {
	for {
		text = text[len(preamble.Find(text)):]
		switch {
		case len(text) == 0:
			return values
		case text[0] != '{':
			return nil
		case values == nil && json.Valid(text):
			return []json.RawMessage{bytes.TrimSpace(text)}
		}
		var value json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.Decode(&value) != nil {
			return nil
		}
		values = append(values, value)
		text = text[decoder.InputOffset():]
	}
}

// YAMLToJSON converts the body of a request, and keeps its duplicate keys. As on a server, only its first document
// counts.
func YAMLToJSON(text []byte) ([]byte, error) {
	values, err := Reader{KeepDuplicates: true}.toJSON(piece{line: 1, text: text})
	if err == nil && len(values) == 0 {
		err = ErrEmpty
	}
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// ParseBody decodes the body of a request, which is one object, and reports its duplicate keys.
func ParseBody(body []byte) (object map[string]any, duplicates []error, err error) {
	body, err = YAMLToJSON(body)
	if err != nil {
		return nil, nil, err
	}
	duplicates, err = sigsjson.UnmarshalStrict(body, &object, sigsjson.DisallowDuplicateFields)
	if err == nil && object == nil {
		err = errors.New("the body is null, not an object")
	}
	return object, duplicates, err
}
