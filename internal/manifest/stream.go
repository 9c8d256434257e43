package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// A stream reads one YAML document at a time: it ends at each line that ends a document or begins one.
type stream struct {
	input *bufio.Reader
	// line is the number of the line that is read next.
	line int
	// unread is what is left of the last line, or of a part of a long one.
	unread []byte
	// inLine is set within a line, and inDocument once the document's first line has been read.
	inLine, inDocument bool
	// directive is set for a document that starts with one. It belongs to what follows the next separator.
	directive bool
	ended     bool
	// separatorComment is the comment on the last separator that was read.
	separatorComment string
	err              error
}

func newStream(input io.Reader) *stream { return &stream{input: bufio.NewReader(input), line: 1} }

// nextDocument reports whether there is one. The one before must have been read to its end.
func (s *stream) nextDocument() bool {
	s.inDocument = false
	s.ended = false
	return s.err == nil
}

// failure returns what went wrong with the input, if anything.
func (s *stream) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func (s *stream) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) {
		if len(s.unread) == 0 && (s.ended || s.err != nil) {
			return n, cmp.Or(s.err, io.EOF)
		}
		if len(s.unread) == 0 {
			s.readLine()
		}
		copied := copy(buffer[n:], s.unread)
		n = n + copied
		s.unread = s.unread[copied:]
	}
	return n, nil
}

var separator = regexp.MustCompile(`^...[ \t]*(?:#[^\r]*)?\r?\n?$`)

func (s *stream) readLine() {
	line, err := s.input.ReadSlice('\n')
	if !s.inDocument {
		s.inDocument = true
		s.directive = bytes.HasPrefix(line, []byte("%"))
	}
	starts := !s.inLine
	s.inLine = errors.Is(err, bufio.ErrBufferFull)
	if err == nil {
		s.line++
	} else if !s.inLine {
		s.err = err
	}
	s.ended = starts && !s.inLine && !s.directive &&
		(bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) && separator.Match(line)
	if s.ended {
		s.separatorComment = string(bytes.TrimSpace(line[len("---"):]))
	} else {
		s.unread = line
	}
}

// A queue decodes pieces on all cores, a few megabytes at a time, so that a dump's text is never in memory whole.
type queue struct {
	Reader
	waiting      []piece
	waitingBytes int
	documents    []Document
	// pieces and groups, which are the documents of each, are kept only for their originals.
	pieces []piece
	groups [][]Document
}

func (q *queue) add(pieces ...piece) error {
	const batchBytes = 4 << 20
	for _, p := range pieces {
		q.waiting = append(q.waiting, p)
		q.waitingBytes = q.waitingBytes + len(p.text)
		if q.waitingBytes < batchBytes {
			continue
		}
		if err := q.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (q *queue) flush() error {
	groups, err := parallel.Map(q.waiting, q.decode)
	for i, group := range groups {
		q.keep(q.waiting[i], group)
	}
	q.waiting = nil
	q.waitingBytes = 0
	if q.Progress != nil {
		q.Progress(len(q.documents))
	}
	return err
}

func (q *queue) keep(p piece, group []Document) {
	q.documents = Join(q.documents, slices.Clip(group))
	if q.KeepOriginals {
		q.pieces = append(q.pieces, p)
		q.groups = append(q.groups, group)
	}
}
