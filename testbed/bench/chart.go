package main

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
)

// charted lists the main job's variants: the title, millrace's row, and then each peer's name and row.
var charted = []struct {
	title, ours string
	peers       [][2]string
}{
	{"To a local folder", "main/folder", [][2]string{{"Fluent Bit", "peer/fluent-bit"}, {"rsyslog", "peer/rsyslog"}}},
	{"To a local folder, gzip", "main/folder-gzip", [][2]string{{"rsyslog", "peer/rsyslog-gzip"}}},
	{"To HDFS", "main/hdfs", [][2]string{{"Flume", "peer/flume-hdfs"}}},
	{"To HDFS, gzip", "main/hdfs-gzip", [][2]string{{"Flume", "peer/flume-hdfs-gzip"}}},
	{"To HDFS, file channel", "main/hdfs-file-channel", [][2]string{{"Flume", "peer/flume-hdfs-file-channel"}}},
}

// chart draws the main job's CPU on one scale, in mid-tones that read on light and dark pages.
func (all results) chart(path string) error {
	if path == "" {
		return nil
	}
	const left, longest, step, grey, blue = 100, 480, 22, "#7b838d", "#2f81f7"
	most := 0.0
	for _, group := range charted {
		for _, named := range append(group.peers, [2]string{"", group.ours}) {
			r, _ := all.find(named[1])
			most = max(most, r.CPU)
		}
	}
	y := 22
	body := fmt.Sprintf(`<text x="8" y="%d" font-size="15" font-weight="bold">CPU-seconds for %s JSON lines (less is better)</text>`+"\n", y, humanize.Comma(int64(*lines)))
	bar := func(name, colour string, cpu float64, remark string) {
		y += step
		width := max(cpu/most*longest, 1)
		body += fmt.Sprintf(`<g fill="%s"><text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="16" rx="2"/><text x="%.1f" y="%d">%.1f s%s</text></g>`+"\n",
			colour, left-8, y, name, left, y-13, width, left+width+6, y, cpu, remark)
	}
	for _, group := range charted {
		ours, ok := all.find(group.ours)
		if !ok {
			continue
		}
		y += step + 12
		body += fmt.Sprintf(`<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", left, y, group.title)
		bar("millrace", blue, ours.CPU, "")
		for _, named := range group.peers {
			if peer, ok := all.find(named[1]); ok {
				bar(named[0], grey, peer.CPU, fmt.Sprintf(" (%.1f×)", peer.CPU/ours.CPU))
			}
		}
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" viewBox="0 0 720 %[1]d" font-family="sans-serif" font-size="13" fill="%s">` + "\n%s</svg>\n"
	return os.WriteFile(path, fmt.Appendf(nil, frame, y+14, grey, body), 0o644)
}
