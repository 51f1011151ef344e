package rows

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Cell makes a value safe to open in a spreadsheet: text that would run as a formula gets
// an apostrophe in front. Numbers stay as they are.
func Cell(s string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(s))
	formula := strings.ContainsRune("=+-@＝＋－＠", first) && !isNumber(s)
	if formula || strings.HasPrefix(s, "\t") || strings.HasPrefix(s, "\r") {
		return "'" + s
	}
	return s
}

// isNumber accepts decimals, with a point or a comma.
func isNumber(s string) bool {
	if strings.Trim(s, "0123456789+-.,eE") != "" {
		return false
	}
	_, err := strconv.ParseFloat(strings.ReplaceAll(s, ",", ""), 64)
	return err == nil
}
