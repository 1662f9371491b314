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
	r, spaces, err := readState(dir)
	for _, id := range r.ids() {
		space := rejectsSpace(id)
		err = errors.Join(err, rejects.Each(fsys.OS{}, filepath.Join(dir, space), spaces[space], use))
	}
	return err
}

// RejectTotals sums up the reject stores of a state directory.
type RejectTotals struct {
	Held      int64 // now
	Replayed  int64 // ever
	Replaying bool
}

// CountRejects reads the totals, whether or not the agent is running.
func CountRejects(dir string) (totals RejectTotals, err error) {
	r, spaces, err := readState(dir)
	for id, m := range r.members {
		store, loadErr := rejects.Load(spaces[rejectsSpace(id)])
		totals = RejectTotals{totals.Held + store.Held(), totals.Replayed + store.Replayed(), totals.Replaying || store.Replaying() && !m.Retired}
		err = errors.Join(err, loadErr)
	}
	return totals, err
}

func readState(dir string) (roster, ledger.Spaces, error) {
	spaces, err := ledger.Read(fsys.OS{}, dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = component.WithRemedy(fmt.Errorf("%s is not a state directory", dir), "the agent logs its stateDir when it starts")
	}
	if err != nil {
		return roster{}, nil, err
	}
	r, err := readRoster(spaces[agentSpace])
	return r, spaces, err
}
