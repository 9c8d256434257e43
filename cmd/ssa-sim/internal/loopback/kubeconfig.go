package loopback

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// signature begins a kubeconfig that serve wrote. kubectl drops it when it edits one.
const signature = "# Written by ssa-sim serve.\n"

// Kubeconfig has one context, which leads to the listener. Without a name, it is called ssa-sim.
func (l *Listener) Kubeconfig(contextName, namespace string) clientcmdapi.Config {
	const name = "ssa-sim"
	contextName = cmp.Or(contextName, name)
	return clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: l.URL, CertificateAuthorityData: l.Certificate},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: l.Token}},
		Contexts: map[string]*clientcmdapi.Context{
			contextName: {Cluster: name, AuthInfo: name, Namespace: namespace},
		},
		CurrentContext: contextName,
	}
}

// WriteKubeconfig makes the file appear whole, with mode 0600. It returns a
// function that removes the file, unless something else has since written it.
func (l *Listener) WriteKubeconfig(path string) (remove func(), err error) {
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	content, err := clientcmd.Write(l.Kubeconfig("", ""))
	if err != nil {
		return nil, err
	}
	content = append([]byte(signature), content...)
	draft, err := os.CreateTemp(filepath.Dir(path), ".ssa-sim-")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	_, err = draft.Write(content)
	err = errors.Join(err, draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(draft.Name()))
	}
	return func() {
		if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, content) {
			_ = os.Remove(path) // One that stays is harmless: its token is dead.
		}
	}, nil
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.Mode().IsRegular() {
		var existing []byte
		existing, err = os.ReadFile(path)
		if bytes.HasPrefix(existing, []byte(signature)) {
			return nil
		}
	}
	return errors.Join(err, fmt.Errorf("%s exists, and was not written by ssa-sim serve: choose another name", path))
}
