package plugins

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// block is a fenced block of a page. It is a file if the line before it is that file's name.
type block struct{ file, language, text string }

var fenced = regexp.MustCompile("(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\\w+)\n(.*?)^```$")

func blocks(page string) (found []block) {
	for _, m := range fenced.FindAllStringSubmatch(page, -1) {
		found = append(found, block{m[1], m[2], m[3]})
	}
	return found
}

var aboutAnInterceptor = regexp.MustCompile(`warning: a1\.sources\.r1\.interceptors`)

func TestRecipes(t *testing.T) {
	t.Parallel()
	introduction, rest, _ := strings.Cut(rig.Read(t, "../../docs/interceptors.md"), "\n## Recipes\n")
	rest, _, _ = strings.Cut(rest, "\n## ")
	recipes := strings.Split(rest, "\n### ")[1:]
	if len(recipes) < 6 {
		t.Fatalf("found only %d recipes", len(recipes))
	}
	job := regexp.MustCompile(`(?m)^.*interceptors.*$`).ReplaceAllString(rig.MainJob, "")
	for _, recipe := range recipes {
		t.Run(recipe[:strings.IndexByte(recipe, '\n')], func(t *testing.T) {
			h := rig.New(t)
			for _, b := range blocks(recipe) {
				if b.language == "properties" {
					h.Configure(job, b.text)
				} else {
					rig.Write(t, filepath.Join(h.Dir, cmp.Or(b.file, b.language)), b.text)
				}
			}
			out, err := h.Run("test", "-f", h.Config, "text", "--expect", "json")
			if err != nil || aboutAnInterceptor.MatchString(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	for _, b := range blocks(introduction) {
		h := rig.New(t).Configure(job, b.text)
		h.Env = []string{"DB_PASSWORD=x"}
		if out := run(t, h, "check", "-f", h.Config); aboutAnInterceptor.MatchString(out) {
			t.Error(out)
		}
	}
}

// The page is followed block by block, in a module outside the checkout.
func TestFollowingThePluginsPage(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("../..")
	rig.Must(t, err)
	dir := filepath.Join(t.TempDir(), "shop")
	rig.Must(t, os.Mkdir(dir, 0o755))
	rig.Must(t, os.Symlink(checkout, filepath.Join(dir, "../millrace")))
	shell := func(script string) string {
		c := exec.Command("sh", "-ec", script)
		c.Dir, c.Env = dir, append(os.Environ(), "GOWORK=off", "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
		return output(t, c)
	}
	printed, compared := "", 0
	for _, b := range blocks(rig.Read(t, "../../docs/plugins.md")) {
		switch {
		case b.file != "":
			rig.Write(t, filepath.Join(dir, b.file), b.text)
		case b.language == "sh":
			printed = shell(b.text)
		case b.language == "output":
			if compared++; printed != b.text {
				t.Fatalf("the page shows\n%sand the commands print\n%s", b.text, printed)
			}
		}
	}
	if compared != 2 {
		t.Errorf("compared %d outputs", compared)
	}

	// Out here, an example that needed an internal package would not compile.
	for _, kind := range []string{"source", "interceptor", "channel", "sink"} {
		rig.Write(t, filepath.Join(dir, "examples", kind, "example_test.go"), rig.Read(t, filepath.Join(checkout, kind, "example_test.go")))
	}
	if out := shell("go test -vet=off -v ./examples/..."); strings.Count(out, "--- PASS: Example") != 4 {
		t.Error(out)
	}
}
