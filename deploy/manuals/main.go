// Command manuals writes the man pages and shell completions below a share folder.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"millrace/cmd"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manuals SHARE-FOLDER")
	}
	root := cmd.Root()
	root.DisableAutoGenTag = true
	files := map[string]func(io.Writer) error{
		"bash-completion/completions/millrace":    func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"fish/vendor_completions.d/millrace.fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
		"zsh/site-functions/_millrace":            root.GenZshCompletion,
	}
	for _, c := range append(root.Commands(), root) {
		files["man/man1/"+strings.ReplaceAll(c.CommandPath(), " ", "-")+".1.gz"] = func(w io.Writer) error { return manPage(c, w) }
	}
	for name, generate := range files {
		if err := write(filepath.Join(os.Args[1], name), generate); err != nil {
			log.Fatal(err)
		}
	}
}

func manPage(c *cobra.Command, w io.Writer) error {
	zipped := gzip.NewWriter(w)
	return errors.Join(doc.GenMan(c, &doc.GenManHeader{Source: "millrace", Manual: "millrace manual"}, zipped), zipped.Close())
}

func write(path string, generate func(io.Writer) error) error {
	var text bytes.Buffer
	if err := errors.Join(generate(&text), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
