package agent

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/source"
)

// someFile stands for the names that sinks make up.
const someFile = "1700000000000-abcdefghijklm"

// checkLoops refuses a source that would read what it has delivered, over and over until the disk is full.
func (plan *Plan) checkLoops(o *conf.Options) {
	var b event.Batch
	e := b.Append(nil, 0)
	e.Time = time.Now().UnixMilli()
	for _, out := range plan.parts {
		previewer, ok := out.sink.(sink.Previewer)
		if !ok {
			continue
		}
		place, local := strings.CutPrefix(previewer.Destination(&b, e), "file://")
		for _, in := range plan.parts {
			if local && overlap(in.channels, out.channels) && in.reads(strings.ReplaceAll(place, "*", someFile)) {
				o.Errorf(in.key("type"), "it would read the files that sink %s writes, %s, and send their events again; "+
					"narrow the source's files, or write elsewhere", out.name, place)
			}
		}
	}
}

// checkStateIsNoInput refuses a source that would read the staged events, or the record of its own reading.
func (plan *Plan) checkStateIsNoInput(dir string) error {
	for _, in := range plan.parts {
		if in.reads(filepath.Join(dir, "ledger")) || in.reads(filepath.Join(dir, "sink-k1", "staging", someFile)) {
			return component.WithRemedy(fmt.Errorf("%v would read the agent's own state in %s", in, dir),
				"narrow the source's files, or pass a --state-dir outside them")
		}
	}
	return nil
}

func (p *part) reads(path string) bool {
	reader, ok := p.source.(source.FileReader)
	return ok && reader.Reads(path)
}
