package text

import "strings"

// HasWords reports whether s has every word of a query, in any case and any order.
func HasWords(s, query string) bool {
	if query == "" {
		return true
	}
	s = strings.ToLower(s)
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		if !strings.Contains(s, word) {
			return false
		}
	}
	return true
}
