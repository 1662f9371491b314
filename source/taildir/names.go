package taildir

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const gzipExtension = ".gz"

// Rotated logs that we cannot unpack, and must not send as text.
var otherArchives = []string{".bz2", ".xz", ".zst", ".lz4", ".lzo", ".zip", ".Z"}

func isOtherArchive(path string) bool { return slices.Contains(otherArchives, filepath.Ext(path)) }

var (
	numberAfter = regexp.MustCompile(`^(.+?)[._-]\d[\d._T-]*(?:backup)?$`) // logrotate's name for a file that was in its way
	// Only a date counts before the extension: app-2.log may be another program's live log.
	dateBefore = regexp.MustCompile(`^(.+?)[._-]\d{4}-?\d\d[\d._T-]*(\.[A-Za-z]+)$`)
)

// rotatedFrom returns the path that a name such as app.log.1, app.log-20240305.gz
// or app-2024-03-05.log was rotated from, or "".
func rotatedFrom(path string) string {
	dir, name := filepath.Split(strings.TrimSuffix(path, gzipExtension))
	if m := numberAfter.FindStringSubmatch(name); m != nil {
		return dir + m[1]
	}
	if m := dateBefore.FindStringSubmatch(name); m != nil {
		return dir + m[1] + m[2]
	}
	return ""
}

// shorterNames returns every path that path may be named after, by a suffix or by something
// before the extension, in its folder or the one above. app.1.log.gz gives app.1.log, app.log and more.
func shorterNames(path string) (paths []string) {
	dir, name := filepath.Split(path)
	above, _ := filepath.Split(strings.TrimSuffix(dir, "/"))
	extension := filepath.Ext(strings.TrimSuffix(name, gzipExtension))
	for i := 1; i < len(name); i++ {
		if !strings.ContainsRune("._-~", rune(name[i])) {
			continue
		}
		for _, shorter := range []string{name[:i], name[:i] + extension} {
			if shorter != name && !slices.Contains(paths, dir+shorter) {
				paths = append(paths, dir+shorter, above+shorter)
			}
		}
	}
	return paths
}

func namedAfter(path, origin string) bool { return slices.Contains(shorterNames(path), origin) }

var number = regexp.MustCompile(`\d+`)

// scheme is what the names of a log's rotated files have in common.
func scheme(path string) string {
	return number.ReplaceAllLiteralString(strings.TrimSuffix(path, gzipExtension), "0")
}
