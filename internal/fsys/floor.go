package fsys

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Floor is the free space to leave for others on a volume. Zero means 5% of the
// volume, or 512 MiB if that is less.
type Floor int64

// Check returns an error if the volume of dir is down to the floor.
func (f Floor) Check(disk FS, dir string) error {
	space, err := disk.Space(dir)
	if err != nil {
		return err
	}
	floor := int64(f)
	if floor == 0 {
		floor = min(space.Total/20, 512<<20)
	}
	if space.Free < floor {
		return fmt.Errorf("the disk that holds %s has less than %s free", dir, humanize.IBytes(uint64(floor)))
	}
	return nil
}
