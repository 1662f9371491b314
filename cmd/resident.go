package cmd

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapColdCode lets go of the program's code pages. Start-up touches every linked
// library, and most are never used again; those that are come back from the page cache.
func unmapColdCode() {
	maps, _ := os.ReadFile("/proc/self/maps") // without it there is only more resident
	self, _ := os.Executable()
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err == nil && strings.HasSuffix(line, " "+self+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
