package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/typed"
)

// inputFlags name the files that a command reads.
type inputFlags struct {
	files, schemaFiles []string
	recursive          bool
	usedStdin          bool
	// keepOriginals is set by the commands that print their input again.
	keepOriginals bool
}

func addInputFlags(command *cobra.Command) *inputFlags {
	f := addOptionalInputFlags(command)
	requireFlags(command, "filename")
	return f
}

func addOptionalInputFlags(command *cobra.Command) *inputFlags {
	f := &inputFlags{}
	command.Flags().StringSliceVarP(&f.files, "filename", "f", nil, "a file, a folder, or - for standard input")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "read the folders within a folder too")
	return f
}

func (f *inputFlags) withSchemas(command *cobra.Command) *inputFlags {
	command.Flags().StringSliceVar(&f.schemaFiles, "schema", nil,
		"a file or folder of CRDs, OpenAPI documents or structured-merge-diff schemas")
	return f
}

// read returns the documents in files. One that holds nothing, not even an
// empty List, is an error: it is what a failed command leaves in a pipe.
func (f *inputFlags) read(files ...string) (documents []manifest.Document, err error) {
	for _, name := range files {
		bar := newProgress("reading " + name)
		reader := manifest.Reader{
			Recursive:          f.recursive,
			SkipKustomizations: slices.Contains(f.schemaFiles, name) && !slices.Contains(f.files, name),
			KeepOriginals:      f.keepOriginals && slices.Contains(f.files, name),
			Progress: func(objects int) {
				bar.show(strconv.Itoa(objects))
			},
		}
		var found []manifest.Document
		switch {
		case name != "-":
			found, err = reader.ReadPath(name)
		case f.usedStdin:
			err = errors.New("standard input can be read only once")
		default:
			name = "standard input"
			f.usedStdin = true
			found, err = reader.Read(name, os.Stdin)
		}
		bar.clear()
		if err == nil && found == nil {
			err = fmt.Errorf("%s: %w", name, manifest.ErrEmpty)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// objects returns the objects of the files, and the documents that say where each came from.
func (f *inputFlags) objects() ([]*unstructured.Unstructured, []manifest.Document, error) {
	documents, err := f.read(f.files...)
	if err != nil {
		return nil, nil, err
	}
	objects, err := objectsOf(documents)
	return objects, documents, err
}

func (f *inputFlags) schemas() ([][]byte, error) {
	documents, err := f.read(f.schemaFiles...)
	if err != nil {
		return nil, err
	}
	return manifest.Schemas(documents)
}

func objectsOf(documents []manifest.Document) ([]*unstructured.Unstructured, error) {
	decoded, err := manifest.Objects(documents)
	objects := make([]*unstructured.Unstructured, len(decoded))
	for i, object := range decoded {
		objects[i] = &unstructured.Unstructured{Object: object}
	}
	return objects, err
}

// withAdvice returns an error's text, with the flag that would help.
func withAdvice(err error) string {
	if errors.Is(err, typed.ErrUnknownKind) {
		return err.Error() +
			"\nGive its CRD or OpenAPI document with --schema FILE, or put its CRD among the input. " +
			"ssa-sim schemas pull saves those of a cluster."
	}
	return err.Error()
}
