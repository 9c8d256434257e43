package secret

import "github.com/ssa-sim/ssa-sim/internal/jsonvalue"

// Masked stands for a value in what is printed.
const Masked = "***"

// Mask returns an object with its secret values masked. One that holds none comes back as it is.
func Mask(object map[string]any) map[string]any {
	if !Holds(object) {
		return object
	}
	return MaskAgainst(object, nil, "")
}

// MaskAgainst masks an object that is known to hold secret values. It adds a remark to each value that differs in
// other, so that a diff of the two still shows the change.
func MaskAgainst(object, other map[string]any, remark string) map[string]any {
	return replaceValues(object, func(path []string) any {
		counterpart := jsonvalue.At(other, path...)
		if counterpart != nil && !jsonvalue.Equal(jsonvalue.At(object, path...), counterpart) {
			return Masked + remark
		}
		return Masked
	})
}

// MaskValue masks what was found at a path for which MayHoldValue is true. A map keeps its keys.
func MaskValue(value any) any {
	entries, isMap := value.(map[string]any)
	if value == nil {
		return nil
	}
	if !isMap {
		return Masked
	}
	masked := make(map[string]any, len(entries))
	for key := range entries {
		masked[key] = Masked
	}
	return masked
}
