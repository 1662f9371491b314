package cmd

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"millrace/agent"
	"millrace/internal/logs"
)

type agentFlags struct {
	configFlags
	stateDir, metricsAddr             string
	once, dryRun, noReload, logAsJSON bool
	stopTimeout, giveUpAfter          time.Duration
}

func agentCommand() *cobra.Command {
	var f agentFlags
	c := &cobra.Command{
		Use:     "agent -f FILE",
		Aliases: []string{"node"},
		Short:   "Run an agent",
		Long: `Run an agent until SIGTERM or SIGINT, which make a last checkpoint and publish what
is staged. SIGHUP, or a change to the file, reloads the configuration.

With --once the inputs count as finished: the agent publishes everything, prints a
summary and exits. Run again, it delivers only what is new.

The flags of "flume-ng agent" are taken too.`,
		Example: "  millrace agent -f conf/quickstart.conf --once\n  millrace agent -f /etc/millrace/millrace.conf --metrics-addr 127.0.0.1:9464",
		RunE: func(c *cobra.Command, stray []string) (err error) {
			if f.jvm.notes, err = reviewForeignFlags(c.Flags()); err != nil {
				return err
			}
			if len(stray) > 0 { // Flume ignores them too; not quoted, since one may be a password
				f.jvm.note("%d word(s) of the command line belong to no flag, and have no effect", len(stray))
			}
			if f.dryRun {
				return f.check(c, false)
			}
			return f.run(c)
		},
	}
	f.register(c)
	flags := c.Flags()
	flags.StringVar(&f.stateDir, "state-dir", "", "the `folder` for positions, staged files and rejects (default: the stateDir key, or one under $STATE_DIRECTORY or ~/.local/state/millrace)")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve /metrics, /healthz and /readyz at `HOST:PORT` (default: no port is opened)")
	flags.BoolVar(&f.once, "once", false, "deliver what the inputs hold now, then exit")
	registerForeignFlags(flags)
	flags.BoolVarP(&f.dryRun, "dryrun", "d", false, "check the configuration, and start nothing")
	flags.BoolVar(&f.noReload, "no-reload-conf", false, "reload only on SIGHUP, not when the file changes")
	flags.BoolVar(&f.logAsJSON, "log-json", false, "write the log as JSON lines")
	flags.DurationVar(&f.stopTimeout, "stop-timeout", 10*time.Second, "how long a stop may go on publishing")
	flags.DurationVar(&f.giveUpAfter, "give-up-after", 30*time.Second, "with --once, how long to retry without progress")
	return c
}

func (f *agentFlags) run(c *cobra.Command) error {
	hangups := make(chan os.Signal, 1)
	if !f.once {
		signal.Notify(hangups, syscall.SIGHUP) // from the first moment, since by default it kills
	}
	changes := watchConfig(f.file, !f.noReload)
	plan, err := f.load()
	if err != nil {
		return err
	}
	screen := newProgressLine(os.Stderr, f.once)
	var handler slog.Handler = slog.NewTextHandler(screen, nil)
	if f.logAsJSON {
		handler = slog.NewJSONHandler(screen, nil)
	}
	log := slog.New(logs.Limit(handler))
	for _, note := range f.jvm.notes {
		log.Info(note)
	}
	plan.LogProblems(log)
	// The collector works harder near a cgroup's limit. With none, or with GOMEMLIMIT set, this does nothing.
	if _, err := memlimit.Set(memlimit.WithRatio(0.8)); err != nil {
		log.Debug("no memory limit was found", "error", err)
	}

	monitor, err := listenForMonitors("--metrics-addr", f.metricsAddr, "a free HOST:PORT, such as 127.0.0.1:9464")
	if err != nil {
		return err
	}
	defer monitor.close()
	flumeMonitor, err := listenAsFlume()
	if err != nil {
		return err
	}
	defer flumeMonitor.close()
	ctx := c.Context()
	a, err := agent.Start(ctx, plan, agent.Options{StateDir: f.stateDir, Once: f.once, Log: log, Version: version()})
	if err != nil {
		return err
	}
	flumeMonitor.serveAsFlume(a, log)
	monitor.serve(a, log)

	if !f.once {
		serve(ctx, a, log, hangups, changes)
		return f.stop(a, log, f.stopTimeout)
	}
	started := time.Now()
	showing, stopShowing := context.WithCancel(ctx)
	shown := screen.show(showing, a)
	err = a.Finish(ctx, f.giveUpAfter)
	stopShowing()
	<-shown
	patience := f.stopTimeout
	if ctx.Err() == nil {
		patience = time.Second // it has finished or given up; this is for the last checkpoint
	}
	err = errors.Join(err, f.stop(a, log, patience))
	return errors.Join(err, printSummary(c.OutOrStdout(), a, time.Since(started)))
}

func (f *agentFlags) stop(a *agent.Agent, log *slog.Logger, patience time.Duration) error {
	// A hung disk cannot be interrupted. Leaving is as safe as a crash, but it fails a run that may only be slow.
	defer time.AfterFunc(max(patience, f.stopTimeout)+5*time.Second, func() {
		log.Error("the flows did not stop in time; exiting anyway, which loses nothing")
		os.Exit(1)
	}).Stop()
	return a.Stop(patience)
}
