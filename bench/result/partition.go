package result

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// partition splits items by key, in order of first appearance.
func partition[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	place := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := place[k]
		if !seen {
			i, place[k] = len(parts), len(parts)
			parts = append(parts, nil)
		}
		parts[i] = append(parts[i], item)
	}
	return parts
}
