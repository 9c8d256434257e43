package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
)

// This file finds the risks that are about containers.

// workloadRisks says whether a change restarts or scales Pods. An operator is taken to follow the images of its
// resource.
func workloadRisks(ref api.Ref, before, after api.Object) (risks []Risk) {
	isCustom := kinds.IsCustom(ref.GVK())
	if !isCustom && !sim.IsWorkload(ref.GVK()) {
		return nil
	}
	images := strings.Join(imageChanges(before["spec"], after["spec"]), ", ")
	isAnother := api.Metadata(before, "uid") != api.Metadata(after, "uid")
	template := func(object api.Object) api.Object { return jsonvalue.MapAt(object, "spec", "template") }
	hasNewPods := jsonvalue.At(template(after), "spec", "containers") != nil &&
		!jsonvalue.Equal(template(before), template(after))
	switch {
	case isCustom && (images != "" || hasNewPods):
		risks = append(risks,
			riskOf(RestartRisk, ref, "if its controller follows, "+cmp.Or(images, "with a new template")))
	case isCustom || ref.Kind == "CronJob":
	case isAnother:
		risks = append(risks, riskOf(RestartRisk, ref, "all at once, "+cmp.Or(images, "with the same images")))
	case kinds.RestartsPods(before, after) || ref.Kind == "Pod" && images != "":
		risks = append(risks, riskOf(RestartRisk, ref, cmp.Or(images, "with the same images")))
	}
	if scaling := kinds.Scaling(before, after); scaling != "" {
		risks = append(risks, riskOf(ScaleRisk, ref, scaling))
	}
	return risks
}

// imageChanges compares the fields that are named image, wherever they are.
func imageChanges(before, after any) (changes []string) {
	was, is := map[string]string{}, map[string]string{}
	findImages("", before, after, was)
	findImages("", after, before, is)
	for _, place := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
		if was[place] != is[place] {
			changes = append(changes, fmt.Sprintf("%s → %s", cmp.Or(was[place], "none"), cmp.Or(is[place], "none")))
		}
	}
	return slices.Compact(changes)
}

// findImages passes over what a value shares with its counterpart, which is most of it.
func findImages(place string, value, counterpart any, found map[string]string) {
	for name, field := range jsonvalue.MapAt(value) {
		other := jsonvalue.At(counterpart, name)
		if image, isText := field.(string); isText && (name == "image" || name == "imageName") {
			found[place] = image
		} else if jsonvalue.Len(field) > 0 && !jsonvalue.Same(field, other) {
			findImages(place+"."+name, field, other, found)
		}
	}
	others := jsonvalue.ListAt(counterpart)
	for i, item := range jsonvalue.ListAt(value) {
		name := jsonvalue.TextAt(item, "name")
		var other any
		if i < len(others) && jsonvalue.TextAt(others[i], "name") == name {
			other = others[i]
		}
		findImages(place+"/"+cmp.Or(name, strconv.Itoa(i)), item, other, found)
	}
}

// hookRisks names the hooks that run containers. Those of other kinds count only where there is none of those.
func hookRisks(hooks []api.Object) (risks []Risk) {
	runs := func(hook api.Object) bool { return sim.IsWorkload(api.RefTo(hook).GVK()) }
	anyRuns := slices.ContainsFunc(hooks, runs)
	for _, hook := range hooks {
		ref := api.RefTo(hook)
		ref.Name = cmp.Or(ref.Name, api.Metadata(hook, "generateName"))
		switch events := journal.HookEvents(hook); {
		case runs(hook):
			spec := jsonvalue.MapAt(hook, kinds.PodSpecPath(ref.Kind)...)
			risks = append(risks, riskOf(HookRisk, ref, events+" runs "+commandsOf(spec)))
		case !anyRuns || kinds.IsCustom(ref.GVK()):
			risks = append(risks, riskOf(HookRisk, ref, events+" creates it"))
		}
	}
	return risks
}

func commandsOf(podSpec api.Object) string {
	var commands []string
	containers := slices.Concat(jsonvalue.ListAt(podSpec, "initContainers"), jsonvalue.ListAt(podSpec, "containers"))
	for _, container := range containers {
		var words []string
		arguments := slices.Concat(jsonvalue.ListAt(container, "command"), jsonvalue.ListAt(container, "args"))
		for _, word := range arguments {
			words = append(words, jsonvalue.TextAt(word))
		}
		command := jsonvalue.TextAt(container, "image")
		if words != nil {
			command += ": " + strings.Join(words, " ")
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, "; and ")
}
