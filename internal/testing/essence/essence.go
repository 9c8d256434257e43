// Package essence compares two answers to the same requests.
package essence

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

type object = map[string]any

// chosenByServer matches times, cluster IPs and node ports, which differ from run to run unless a request gave them.
var chosenByServer = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"|"10\.0\.\d+\.\d+"|odePort":3\d{4}`)

// Of drops from an object what no two runs share, and keys managedFields by manager. requested is the text of the
// requests.
func Of(o object, requested string) (out object) {
	if mergeschema.IsCRD(o) { // Its status is written by the server's own controllers.
		return object{"spec": o["spec"]}
	}
	for _, requester := range []string{"username", "uid", "groups", "extra"} {
		if o["kind"] == "CertificateSigningRequest" { // Each side knows the requester by another name.
			o = jsonvalue.With(o, nil, "spec", requester)
		}
	}
	owners := object{}
	for _, entry := range jsonvalue.ListAt(o, "metadata", "managedFields") {
		fields := jsonvalue.MapAt(entry)
		owners[fmt.Sprint(fields["manager"], "/", fields["operation"], "/", fields["apiVersion"], "/",
			fields["subresource"])] = jsonvalue.With(fields, nil, "time")
	}
	encoded, _ := json.Marshal(jsonvalue.With(jsonvalue.With(o, nil, "metadata", "resourceVersion"), owners,
		"metadata", "managedFields")) // It came from JSON.
	text := chosenByServer.ReplaceAllStringFunc(string(encoded), func(found string) string {
		switch {
		case strings.Contains(requested, strings.Trim(strings.TrimPrefix(found, `odePort":`), `"`)):
			return found
		case found[0] == '"':
			return `"(chosen)"`
		}
		return `odePort":0`
	})
	if uid := jsonvalue.TextAt(o, "metadata", "uid"); uid != "" {
		text = strings.ReplaceAll(text, uid, "(uid)")
	}
	_ = kjson.Unmarshal([]byte(text), &out)
	return jsonvalue.With(jsonvalue.With(out, nil, "metadata", "uid"), nil, "metadata", "creationTimestamp")
}

// Differences describes each path at which two values differ.
func Differences(path string, want, got any) (found []string) {
	wantMap, gotMap := jsonvalue.MapAt(want), jsonvalue.MapAt(got)
	wantList, gotList := jsonvalue.ListAt(want), jsonvalue.ListAt(got)
	switch {
	case jsonvalue.Equal(want, got):
	case wantMap != nil && gotMap != nil:
		both := maps.Clone(wantMap)
		maps.Copy(both, gotMap)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			found = append(found, Differences(path+"."+key, orAbsent(wantMap, key), orAbsent(gotMap, key))...)
		}
	case len(wantList) > 0 && len(wantList) == len(gotList):
		for i := range wantList {
			found = append(found, Differences(fmt.Sprintf("%s[%d]", path, i), wantList[i], gotList[i])...)
		}
	default:
		wanted, _ := json.Marshal(want)
		given, _ := json.Marshal(got)
		found = []string{fmt.Sprintf("%s: want %.300s, got %.300s", path, wanted, given)}
	}
	return found
}

func orAbsent(o object, key string) any {
	if value, ok := o[key]; ok {
		return value
	}
	return "(absent)"
}

// OfConflict returns the message of a conflict and its causes, which a server sends in no order.
func OfConflict(status metav1.Status) object {
	var causes []string
	for _, cause := range status.Details.Causes {
		causes = append(causes, fmt.Sprint(cause))
	}
	slices.Sort(causes)
	return object{"message": status.Message, "causes": fmt.Sprint(causes)}
}
