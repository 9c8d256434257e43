package api

// A NoteKind says what a note is about.
type NoteKind string

// The kinds of note. Package sim describes them.
const (
	Explanation        NoteKind = "explanation"
	AdmissionChanged   NoteKind = "admission-changed"
	AdmissionRefused   NoteKind = "admission-refused"
	WebhookNotCalled   NoteKind = "webhook-not-called"
	FinalizerRemoved   NoteKind = "finalizer-removed"
	PodsNotFollowed    NoteKind = "pods-not-followed"
	FieldDropped       NoteKind = "field-dropped"
	PodSecurityUnknown NoteKind = "pod-security-unknown"
	AssumedReady       NoteKind = "assumed-ready"
)

// A Note explains an answer.
type Note struct {
	Kind NoteKind
	// Subject names the plugin, policy or webhook that the note is about, if any.
	Subject string
	// Text is the note as a sentence.
	Text string
	// MayMutate is set if a webhook that was not called is a mutating one.
	MayMutate bool
}

// Explanations makes a note of each sentence.
func Explanations(sentences ...string) (notes []Note) {
	for _, sentence := range sentences {
		notes = append(notes, Note{Kind: Explanation, Text: sentence})
	}
	return notes
}
