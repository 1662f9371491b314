package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	noJava      = "millrace runs no Java"
	fetchItself = "millrace reads only a local file; fetch the configuration into one and pass -f FILE, which is reloaded when it changes"
)

// foreignFlags are those of `flume-ng agent` that are refused, or else have no effect.
var foreignFlags = []struct {
	name, short, why string
	refused          bool
}{
	{"classpath", "C", noJava, false},
	{"plugins-path", "", noJava, false},
	{"agentlib", "", noJava, false},
	{"agentpath", "", noJava, false},
	{"javaagent", "", noJava, false},
	{"poll-interval", "i", "the file is looked at every second", false},
	{"conf-uri", "u", fetchItself, true},
	{"backup-directory", "b", fetchItself, true},
	{"zkConnString", "z", fetchItself, true},
	{"zkBasePath", "p", fetchItself, true},
	{"conf-provider", "", fetchItself, true},
	{"auth-provider", "a", fetchItself, true},
	{"conf-user", "", fetchItself, true},
	{"conf-password", "", fetchItself, true},
}

func registerForeignFlags(flags *pflag.FlagSet) {
	for _, f := range foreignFlags {
		flags.StringP(f.name, f.short, "", f.why)
		flags.Lookup(f.name).Hidden = true
	}
}

// reviewForeignFlags returns a note on each that was given, or an error. Their values may be secret, and are never shown.
func reviewForeignFlags(flags *pflag.FlagSet) (notes []string, err error) {
	for _, f := range foreignFlags {
		if !flags.Changed(f.name) {
			continue
		}
		if f.refused {
			return nil, fmt.Errorf("--%s is not supported: %s", f.name, f.why)
		}
		notes = append(notes, fmt.Sprintf("--%s has no effect: %s", f.name, f.why))
	}
	return notes, nil
}

// withFlumeArgs makes root take args as flume-ng does, where a long flag may have one dash and be cut short.
func withFlumeArgs(root *cobra.Command, args []string) *cobra.Command {
	root.AddCommand(lackingCommand("avro-client", "run `millrace agent --once` with a TAILDIR or spooldir source and an avro sink"),
		lackingCommand("tool", "the file channel checks its own data, and `millrace status` reports any damage"))
	if c, _, err := root.Find(args); err == nil && c.Flags().Lookup("conf") != nil {
		args = slices.Clone(args)
		for i := 0; i < len(args) && args[i] != "--"; i++ {
			args[i] = spellOut(args[i], c.Flags())
		}
	}
	root.SetArgs(args)
	return root
}

func spellOut(arg string, flags *pflag.FlagSet) string {
	if name, value, _ := strings.Cut(arg, ":"); name == "-agentlib" || name == "-agentpath" || name == "-javaagent" {
		return "-" + name + "=" + value
	}
	given, _, _ := strings.Cut(arg, "=")
	name := strings.TrimLeft(given, "-")
	if name == given || len(name) < 2 {
		return arg
	}
	if long := map[string]string{"prov": "conf-provider", "user": "conf-user", "pwd": "conf-password", "help": "help"}[name]; long != "" {
		return "--" + long + arg[len(given):]
	}
	var matches []string
	flags.VisitAll(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, name) {
			matches = append(matches, f.Name)
		}
	})
	if len(matches) == 1 {
		name = matches[0]
	} else if len(matches) == 0 {
		return arg
	}
	return "--" + name + arg[len(given):]
}

func lackingCommand(name, instead string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("there is no %s command; %s", name, instead)
	}}
}

// singleValue is a text flag that may not be given twice with different values.
type singleValue struct{ value *string }

func (s singleValue) String() string { return *s.value }
func (singleValue) Type() string     { return "string" }

func (s singleValue) Set(value string) error {
	if *s.value != "" && *s.value != value {
		return fmt.Errorf("%s is given already; join the files into one, the later one last", *s.value)
	}
	*s.value = value
	return nil
}
