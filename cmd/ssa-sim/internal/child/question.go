package child

import "regexp"

// question matches the usual ways to ask for a yes or a no, and a line that is left open after its question mark.
var question = regexp.MustCompile(`(?i)[^\n]*(?:[\[(]y(?:es)?/?no?[\])]|\?:? ?\z)`)

// A QuestionFinder is output that nobody sees. It is called with each question that is written to it.
type QuestionFinder func(question string)

func (found QuestionFinder) Write(data []byte) (int, error) {
	if asked := question.Find(data); asked != nil {
		found(LastLines(string(asked)))
	}
	return len(data), nil
}
