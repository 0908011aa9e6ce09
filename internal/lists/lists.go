// Package lists has the operations on slices that the standard library lacks.
package lists

// Filter returns the items that keep accepts, in a new slice.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns what f makes of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// Partition splits items by key, in order of first appearance.
func Partition[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	place := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := place[k]; !seen {
			place[k] = len(parts)
			parts = append(parts, nil)
		}
		parts[place[k]] = append(parts[place[k]], item)
	}
	return parts
}
