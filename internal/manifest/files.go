package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ReadPath reads a file, or the .yaml, .yml and .json files of a folder in
// alphabetical order.
func (r Reader) ReadPath(path string) ([]Document, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return r.ReadFile(path)
	}
	var documents []Document
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && !r.Recursive:
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		case strings.EqualFold(strings.TrimSuffix(entry.Name(), filepath.Ext(name)), "kustomization"):
			if r.SkipKustomizations {
				return nil
			}
			return fmt.Errorf("%s: the folder is a kustomization, whose files are not what is applied: "+
				"pipe kubectl kustomize %s into -f -", filepath.Join(path, name),
				filepath.Join(path, filepath.Dir(name)))
		}
		found, err := r.ReadFile(filepath.Join(path, name))
		documents = Join(documents, found)
		return err
	})
	return documents, err
}

// ReadFile reads one file.
func (r Reader) ReadFile(path string) ([]Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return r.Read(path, file)
}
