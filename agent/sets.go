package agent

import "slices"

// without returns the items of list that others lacks.
func without[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(others, item) })
}

// common returns the items of list that others has too.
func common[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !slices.Contains(others, item) })
}
