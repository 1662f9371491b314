package hadoopconf

import (
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Layout is how new files are stored. A zero Replication or BlockSize leaves
// the choice to the cluster.
type Layout struct {
	Umask       fs.FileMode
	Replication int
	BlockSize   int64
}

// FileMode returns the permissions of a new file.
func (l Layout) FileMode() fs.FileMode { return 0o666 &^ l.Umask }

// DirMode returns the permissions of a new directory.
func (l Layout) DirMode() fs.FileMode { return 0o777 &^ l.Umask }

// Layout reads fs.permissions.umask-mode, dfs.replication and dfs.blocksize.
func (c Conf) Layout() (Layout, error) {
	layout := Layout{Umask: 0o022}
	var ok bool
	if value := c.Get("fs.permissions.umask-mode"); value != "" {
		if layout.Umask, ok = parseUmask(value); !ok {
			return layout, fmt.Errorf("fs.permissions.umask-mode is %q, not a mask such as 022 or u=rwx,g=rx,o=", value)
		}
	}
	if value := c.Get("dfs.replication"); value != "" {
		n, err := strconv.ParseUint(value, 10, 15)
		if err != nil || n == 0 {
			return layout, fmt.Errorf("dfs.replication is %q, not a number of replicas", value)
		}
		layout.Replication = int(n)
	}
	if value := c.Get("dfs.blocksize", "dfs.block.size"); value != "" {
		if layout.BlockSize, ok = ParseSize(value); !ok {
			return layout, fmt.Errorf("dfs.blocksize is %q, not a size such as 134217728 or 128m", value)
		}
	}
	return layout, nil
}

var umaskClause = regexp.MustCompile(`^([ugoa]*)([-+=])([rwx]*)$`)

func parseUmask(text string) (fs.FileMode, bool) {
	if mask, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(mask), true
	}
	// The symbolic form names what is allowed, starting from nothing.
	var allowed fs.FileMode
	for clause := range strings.SplitSeq(text, ",") {
		parts := umaskClause.FindStringSubmatch(strings.TrimSpace(clause))
		if parts == nil {
			return 0, false
		}
		who, what := bits(parts[1]), bits(parts[3])
		if who == 0 {
			who = 0o777
		}
		switch parts[2] {
		case "=":
			allowed = allowed&^who | who&what
		case "+":
			allowed |= who & what
		case "-":
			allowed &^= who & what
		}
	}
	return 0o777 &^ allowed, true
}

var letterBits = map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}

func bits(letters string) (mode fs.FileMode) {
	for _, letter := range letters {
		mode |= letterBits[letter]
	}
	return mode
}

// ParseSize reads a size above zero as Hadoop writes it, such as 128m.
func ParseSize(text string) (int64, bool) {
	digits, shift := strings.ToLower(text), 0
	for i, unit := range []string{"k", "m", "g", "t", "p", "e"} {
		if rest, ok := strings.CutSuffix(digits, unit); ok {
			digits, shift = rest, 10*(i+1)
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	return n << shift, err == nil && n > 0 && n <= math.MaxInt64>>shift
}
