// Command generate writes the embedded schemas from a freshly started API
// server's discovery and OpenAPI v3 documents.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the server to read")
	kinds := flag.String("kinds", "", "where to write the built-in kinds")
	metadata := flag.String("metadata", "", "where to write the schema of object metadata, if it is wanted")
	flag.Parse()
	if err := generate(*kubeconfig, *kinds, *metadata); err != nil {
		log.Fatal(err)
	}
}

func generate(kubeconfig, kindsFile, metadataFile string) error {
	if kubeconfig == "" || kindsFile == "" {
		return errors.New("set SSA_SIM_KUBECONFIG to the file that scripts/control-plane writes, and run go generate")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	catalog, err := readOpenAPI(client)
	if err != nil {
		return err
	}
	resources, err := readResources(client, catalog)
	if err != nil {
		return err
	}
	var kinds, metadata bytes.Buffer
	err = errors.Join(
		mergeschema.WriteArchive(&kinds, resources, catalog.Definition),
		mergeschema.WriteObjectMetaArchive(&metadata, catalog.Definition),
	)
	if err == nil && metadataFile != "" {
		err = os.WriteFile(metadataFile, metadata.Bytes(), 0o644)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(kindsFile, kinds.Bytes(), 0o644)
}

func readOpenAPI(client *discovery.DiscoveryClient) (*mergeschema.Catalog, error) {
	paths, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	var documents []map[string]any
	for name, path := range paths {
		text, err := path.Schema("application/json")
		var document map[string]any
		if err == nil {
			err = kjson.Unmarshal(text, &document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		mergeschema.DropDescriptions(document)
		documents = append(documents, document)
	}
	return mergeschema.Load(nil, documents...)
}

func readResources(client *discovery.DiscoveryClient, catalog *mergeschema.Catalog) ([]mergeschema.Resource, error) {
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil {
		return nil, err
	}
	discovered := map[schema.GroupVersionKind]metav1.APIResource{}
	for _, list := range lists {
		for _, found := range list.APIResources {
			if !strings.Contains(found.Name, "/") {
				discovered[schema.FromAPIVersionAndKind(list.GroupVersion, found.Kind)] = found
			}
		}
	}
	var resources []mergeschema.Resource
	for _, resource := range catalog.Resources() {
		found, served := discovered[resource.GVK()]
		if served {
			resource.Plural = found.Name
			resource.Namespaced = found.Namespaced
			resource.Verbs = slices.Sorted(slices.Values(found.Verbs))
			resource.ShortNames = found.ShortNames
			resource.Categories = found.Categories
		}
		if served || slices.Contains([]string{"Scale", "Eviction", "TokenRequest"}, resource.Kind) {
			// the bodies of subresources
			resources = append(resources, resource)
		}
	}
	return resources, nil
}
