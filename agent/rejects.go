package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"millrace/component"
	"millrace/internal/fsys"
	"millrace/internal/ledger"
	"millrace/internal/rejects"
)

// Reject is a stored rejected event.
type Reject = rejects.Record

// EachReject calls use for the rejects in a state directory, whether or not its agent is running.
func EachReject(dir string, use func(Reject) error) error {
	spaces, err := ledger.Read(fsys.OS{}, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return component.WithRemedy(fmt.Errorf("%s is not a state directory", dir), "the agent logs its stateDir when it starts")
	} else if err != nil {
		return err
	}
	r, err := readRoster(spaces[agentSpace])
	for _, id := range r.ids() {
		space := (&part{id: id}).rejectsID()
		err = errors.Join(err, rejects.Each(fsys.OS{}, filepath.Join(dir, space), spaces[space], use))
	}
	return err
}
