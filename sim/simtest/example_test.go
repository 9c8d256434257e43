package simtest_test

import (
	"context"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ssa-sim/ssa-sim/sim/simtest"
)

// exampleT stands for the *testing.T that a test has.
type exampleT struct{ testing.TB }

func (exampleT) Helper()        {}
func (exampleT) Cleanup(func()) {}

func Example() {
	var t exampleT
	cluster := simtest.New(t, simtest.Options{CRDs: []string{"testdata"}})
	cluster.Inject(simtest.Fault{
		Verb:     "get",
		Resource: "namespaces",
		Nth:      2,
		Err:      apierrors.NewServiceUnavailable("try later"),
	})

	namespaces := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Namespaces()
	for range 3 {
		_, err := namespaces.Get(context.Background(), "default", metav1.GetOptions{})
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// try later
	// <nil>
}
