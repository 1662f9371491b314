package format

import (
	"context"
	"fmt"
	"io"

	"millrace/component"
)

// Finish says how staged bytes become published ones. It is plain data, kept in
// the ledger with each file, because the file may outlive its configuration.
type Finish struct {
	// Trailer is added to the staged file when it is sealed.
	Trailer []byte `json:"trailer,omitempty"`
	// Conversion names a step that rewrites the whole file before its upload, with Settings.
	Conversion string `json:"conversion,omitempty"`
	Settings   string `json:"settings,omitempty"`
}

// Conversion writes the published form of a staged file. It is called from several goroutines at once.
type Conversion func(ctx context.Context, out io.Writer, staged io.Reader, settings string) error

var conversions = map[string]Conversion{}

// RegisterConversion is for init functions. Ledgers hold the name, so it must keep its meaning for good.
func RegisterConversion(name string, convert Conversion) {
	if conversions[name] != nil {
		panic("conversion registered twice: " + name)
	}
	conversions[name] = convert
}

// Convert runs f's conversion.
func (f Finish) Convert(ctx context.Context, out io.Writer, staged io.Reader) error {
	convert := conversions[f.Conversion]
	if convert == nil {
		return component.WithRemedy(fmt.Errorf("the staged file needs the conversion %q, which this program lacks", f.Conversion),
			"run the version of millrace that staged it until it is published")
	}
	return convert(ctx, out, staged, f.Settings)
}
