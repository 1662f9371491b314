package taildir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/internal/fsys"
)

// group is one pattern of files.
type group struct {
	pattern string
	dir     []string // the parts of the folder, which may be wildcards
	name    *regex.Regexp
	headers []conf.Pair
	since   time.Time // its first start
}

func newGroup(pattern string) (*group, error) {
	dir, name := filepath.Split(pattern)
	switch {
	case name == "":
		return nil, errors.New("names a folder; end it with a regular expression for the files, such as .*")
	case name[0] == '*':
		return nil, fmt.Errorf("the file name is a regular expression, not a wildcard; write .%s", strings.ReplaceAll(name, ".", "[.]"))
	case strings.ContainsAny(pattern[:1], `"'~`):
		return nil, errors.New("quotes and ~ are plain characters here; write the full path without them")
	}
	whole, err := regex.CompileWhole(name)
	if err != nil {
		return nil, fmt.Errorf("the file name is not a regular expression: %w", err)
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return &group{pattern: strings.TrimSuffix(dir, "/") + "/" + name, dir: splitDir(dir), name: whole}, nil
}

func splitDir(dir string) []string {
	return strings.FieldsFunc(dir, func(r rune) bool { return r == '/' })
}

func (g *group) matches(path string) bool {
	return g.name.MatchString(filepath.Base(path)) && dirMatches(g.dir, splitDir(filepath.Dir(path)))
}

func dirMatches(pattern, parts []string) bool {
	switch {
	case len(pattern) == 0:
		return len(parts) == 0
	case pattern[0] == "**":
		return dirMatches(pattern[1:], parts) || len(parts) > 0 && partMatches("*", parts[0]) && dirMatches(pattern, parts[1:])
	}
	return len(parts) > 0 && partMatches(pattern[0], parts[0]) && dirMatches(pattern[1:], parts[1:])
}

// partMatches leaves out hidden folders, as a shell does.
func partMatches(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == name
	}
	matches, _ := filepath.Match(pattern, name)
	return matches && (name[0] != '.' || pattern[0] == '.')
}

// folders returns the folders that the pattern stands for, as it spells them. Some may not exist.
func (g *group) folders(disk fsys.FS) (found []string, err error) {
	var walk func(dir string, pattern []string)
	walk = func(dir string, pattern []string) {
		if len(pattern) == 0 {
			found = append(found, dir)
			return
		}
		if !strings.Contains(pattern[0], "*") {
			walk(filepath.Join(dir, pattern[0]), pattern[1:])
			return
		}
		names, listErr := disk.List(dir)
		if listErr != nil && !absent(listErr) {
			err = listErr
		}
		part, rest, recursive := pattern[0], pattern[1:], pattern[0] == "**"
		if recursive {
			walk(dir, rest)
			part, rest = "*", pattern
		}
		for _, name := range names {
			if !partMatches(part, name) {
				continue
			}
			// ** does not follow links, which could form a loop.
			child := filepath.Join(dir, name)
			if info, err := disk.Lstat(child); err == nil && (info.Type.IsDir() || info.Type == fs.ModeSymlink && !recursive) {
				walk(child, rest)
			}
		}
	}
	walk("/", g.dir)
	return found, err
}

func (g *group) hasWildcards() bool {
	return slices.ContainsFunc(g.dir, func(part string) bool { return strings.Contains(part, "*") })
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func (t *tailer) groupOf(path string) *group {
	if i := slices.IndexFunc(t.groups, func(g *group) bool { return g.matches(path) }); i >= 0 {
		return t.groups[i]
	}
	return nil
}

// Reads implements source.FileReader.
func (t *tailer) Reads(path string) bool {
	return t.groupOf(path) != nil && t.canRead(path, strings.HasSuffix(path, gzipExtension))
}

// canRead leaves out the compressed files that a pattern matches in vain.
func (t *tailer) canRead(path string, gzipped bool) bool {
	return !isOtherArchive(path) && (!gzipped || t.backfill)
}

// Places implements component.Locator.
func (t *tailer) Places() (patterns []string) {
	for _, g := range t.groups {
		patterns = append(patterns, g.pattern)
	}
	return patterns
}
