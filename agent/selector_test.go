package agent

import (
	"slices"
	"testing"

	"millrace/conf"
)

func TestCommasSeparateMappedChannels(t *testing.T) {
	file, channels := conf.Parse("x.conf", "r.selector.type = multiplexing\nr.selector.mapping.x = c1, c2"), []string{"c1", "c2"}
	if got := configureSelector(file.Under("r"), channels).mapping["x"]; !slices.Equal(got, channels) || len(file.Problems) > 0 {
		t.Errorf("got %q, and %v", got, file.Problems)
	}
}
