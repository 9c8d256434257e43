package report

import (
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

// A piece is the smallest part of an object's account that makes sense alone: one changed value, or one remark.
type piece struct {
	// path has the rows that lead to the changed ones.
	path, rows []diff.Row
	// remark is printed already. It is empty for a change.
	remark string
	// objects are those that have the piece, by their places in the body.
	objects []int
}

func (p *piece) key() string {
	var key strings.Builder
	for _, row := range slices.Concat(p.path, p.rows) {
		key.WriteByte(row.Sign)
		key.WriteString(row.String())
		key.WriteByte('\n')
	}
	return key.String() + p.remark
}

// piecesOf splits the rows beneath a path, which all have one depth or a greater one.
func piecesOf(path, rows []diff.Row) (pieces []*piece) {
	for len(rows) > 0 {
		end := extent(rows)
		switch own := rows[:end]; {
		case own[0].Sign == ' ' && isDivisible(own):
			pieces = append(pieces, piecesOf(append(slices.Clip(path), own[0]), own[1:])...)
		case own[0].Sign == '-' && end < len(rows) && rows[end].Sign == '+' && keyIn(rows[end]) == keyIn(own[0]):
			end += extent(rows[end:])
			fallthrough
		default:
			pieces = append(pieces, &piece{path: path, rows: rows[:end]})
		}
		rows = rows[end:]
	}
	return pieces
}

// extent counts the first row and those beneath it.
func extent(rows []diff.Row) int {
	end := 1
	for end < len(rows) && rows[end].Depth > rows[0].Depth {
		end++
	}
	return end
}

func keyIn(row diff.Row) string {
	key, _, _ := strings.Cut(row.Text, ":")
	return key
}

// isDivisible is false for text, and for a list whose order matters. Their changes need the unchanged rows around them.
func isDivisible(rows []diff.Row) bool {
	if len(rows) == 1 || strings.HasSuffix(rows[0].Text, "|") || strings.HasSuffix(rows[0].Text, "|-") {
		return false
	}
	for rest := rows[1:]; len(rest) > 0; rest = rest[extent(rest):] {
		if rest[0].Sign == '~' || rest[0].Sign == ' ' && extent(rest) == 1 {
			return false
		}
	}
	return true
}

// pieces writes each beneath its path, of which it leaves out what the one before has written.
func (p *Printer) pieces(pieces []*piece) {
	var written []diff.Row
	for _, one := range pieces {
		if one.remark != "" {
			p.raw(one.remark)
			continue
		}
		same := 0
		for same < min(len(written), len(one.path)) && written[same] == one.path[same] {
			same++
		}
		p.rows(slices.Concat(one.path[same:], one.rows))
		written = one.path
	}
}
