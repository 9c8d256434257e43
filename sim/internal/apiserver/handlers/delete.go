package handlers

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	apiadmission "k8s.io/apiserver/pkg/admission"
	apirest "k8s.io/apiserver/pkg/registry/rest"
)

// delete mirrors upstream's DeleteResource.
func (c *call) delete(ctx context.Context) (runtime.Object, error) {
	deleter, ok := c.endpoint.Storage.(apirest.GracefulDeleter)
	if !ok {
		return nil, c.unsupported()
	}
	admit := apirest.AdmissionToValidateObjectDeleteFunc(&c.admission, c.attributes(apiadmission.Delete, nil, nil),
		c.scheme())
	response, _, err := deleter.Delete(ctx, c.Name, admit, c.Deletion.DeepCopy())
	return response, err
}
