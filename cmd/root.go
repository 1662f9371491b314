// Package cmd is the command line, with one file for each command.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"millrace/agent"
	"millrace/conf"
)

// Main runs the command line and exits.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	context.AfterFunc(ctx, stop) // a second signal kills
	err := withFlumeArgs(Root(), os.Args[1:]).ExecuteContext(ctx)
	if problems, ok := errors.AsType[conf.Problems](err); ok {
		fmt.Fprintln(os.Stderr, printable(problems.Error()))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", message(err))
	}
	if special, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(special.status)
	} else if err != nil {
		os.Exit(1)
	}
}

// message keeps the indent of cobra's suggestions, whose tab printable would escape.
func message(err error) string { return printable(strings.ReplaceAll(err.Error(), "\n\t", "\n  ")) }

// Root returns the whole tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "millrace",
		Short: "Collect logs into HDFS by event time, exactly once",
		Long: `millrace tails logs, passes events through interceptors, and writes them to HDFS
in buckets by the time inside each event. It reads Apache Flume's configuration files.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, c.CommandPath())
	})
	root.AddCommand(agentCommand(), checkCommand(), testCommand(), schemaCommand(), rejectsCommand(), statusCommand(), topCommand(), tapCommand(), versionCommand())
	root.AddCommand(bucketsCommand(), waitCommand(), auditCommand(), compactCommand(), retireCommand())
	return root
}

// configFlags name an agent in a file.
type configFlags struct {
	file, name string
	jvm        jvmFlags
}

func (f *configFlags) register(c *cobra.Command) {
	f.jvm.register(c.Flags())
	c.Flags().VarP(singleValue{&f.file}, "conf-file", "f", "the configuration `file`")
	c.Flags().StringVarP(&f.name, "name", "n", "", "the `agent`, if the file has several")
}

func (f *configFlags) load() (*agent.Plan, error) {
	if f.file == "" {
		return nil, errors.New("no configuration; pass -f FILE")
	}
	if err := f.jvm.apply(); err != nil {
		return nil, err
	}
	return agent.Load(f.file, f.name)
}

// exitStatus is an error that ends the program with a status other than 1.
type exitStatus struct {
	error
	status int
}
