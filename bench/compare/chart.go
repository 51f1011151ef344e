package main

import (
	"fmt"
	"html"
	"strings"

	"github.com/usho/usho/bench/internal/harness"
)

// The chart's layout, in pixels.
const (
	chartWidth = 720
	margin     = 16
	barsFrom   = 170
	longestBar = 480
	lineHeight = 26
)

// chart draws jobs a second as bars from zero, with a panel and a scale for each setting of fsync.
func chart(f figures) string {
	var b strings.Builder
	y := margin
	for _, fsync := range []bool{false, true} {
		var results []result
		var most float64
		for _, r := range f.Fanout {
			if r.Fsync == fsync {
				results, most = append(results, r), max(most, harness.Median(r.each(rate)))
			}
		}
		if results == nil {
			continue
		}
		y += margin
		fmt.Fprintf(&b, `<text x="%d" y="%d" font-weight="600">Jobs a second with %d in flight, fsync %s</text>`+"\n", margin, y, f.InFlight, onOff(fsync))
		for _, r := range results {
			y += lineHeight
			value, colour := harness.Median(r.each(rate)), "#9aa4af"
			if strings.HasPrefix(r.System, "usho") {
				colour = "#0b6e99"
			}
			length := max(1, value/most*longestBar)
			fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsFrom-10, y, html.EscapeString(labelOf(r.System)))
			fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%.1f" height="18" fill="%s"/>`, barsFrom, y-14, length, colour)
			fmt.Fprintf(&b, `<text x="%.1f" y="%d">%s</text>`+"\n", barsFrom+length+6, y, number(value))
		}
		y += lineHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="14" fill="#1f2328">
<title>Jobs of fanout-8x3 a second</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%s</svg>
`, chartWidth, y, b.String())
}
