// Package exec is the source that runs a command and takes the lines that it prints.
package exec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/source"
	"millrace/source/internal/intake"
	"millrace/source/internal/lines"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "exec",
		Aliases: []string{"org.apache.flume.source.ExecSource"},
		Summary: "Runs a command. Each line that it prints is an event. It has no position, so for files use TAILDIR.",
		New:     configure,
	})
}

type command struct {
	intake.Queue
	words              []string // may hold a password, so only the first is ever shown
	follows            bool
	restart, logStderr bool
	throttle, grace    time.Duration
	limit              intake.LineLimit

	problem atomic.Pointer[error]
}

func configure(o *conf.Options) source.Source {
	c := &command{grace: time.Second, limit: intake.LineLimit{Key: "maxLineBytes"}}
	text := conf.Typed(o, conf.Option{Key: "command", Type: "secret", Required: true, Secret: true,
		Meaning: "The command. Without `shell` it is split at blanks, and quotes mean nothing."}, func(text string) (string, error) { return text, nil })
	c.words = strings.Fields(text)
	if shell := o.String("shell", "", "What runs the command, such as `/bin/sh -c`."); shell != "" {
		c.words = append(strings.Fields(shell), text)
	}
	if text != "" && len(c.words) == 0 {
		o.Errorf("command", "is blank; give a command")
	}
	c.follows = adviseOnTail(o, text)
	c.restart = o.Bool("restart", false, "Runs the command again when it ends, except with `--once`.")
	c.throttle = o.Duration("restartThrottle", "10000", time.Millisecond, "The pause before that.")
	c.logStderr = o.Bool("logStdErr", false, "Logs each line of its standard error. Otherwise only the last is logged, if the command fails.")
	c.limit.Bytes = lines.Limit(o, c.limit.Key, "16MiB", "A longer line is rejected.")
	intake.IgnoreCharset(o, "charset")
	o.Ignored("Lines are passed on as they come, in batches that are sized by the load.", "batchSize", "batchTimeout")
	return c
}

func (c *command) Open(env component.Env) error {
	if env.Once && c.follows {
		return component.WithRemedy(errors.New("its command follows a file, so it never finishes"), "use the TAILDIR lines that `millrace check` shows")
	}
	if _, err := c.Probe(context.Background()); err != nil {
		return err
	}
	c.Origin = c.words[0]
	return c.Queue.Open(env)
}

// Probe implements component.Prober. It does not run the command.
func (c *command) Probe(context.Context) ([]string, error) {
	path, err := exec.LookPath(c.words[0])
	if err != nil {
		return nil, component.WithRemedy(err, "give the program's full path, or for a shell's syntax add shell = /bin/sh -c")
	}
	return []string{"runs " + path}, nil
}

// Run implements component.Runner.
func (c *command) Run(ctx context.Context) {
	c.Queue.Run(ctx, func() {
		defer c.Finish()
		for again := c.restart && !c.Env.Once; ; {
			c.problem.Store(nil)
			err := c.runOnce(ctx)
			if ctx.Err() != nil {
				return
			}
			if c.problem.Store(&err); err != nil {
				c.Env.Log.Error("the command failed", "error", err, "restart", again)
			} else {
				c.Env.Log.Info("the command ended", "restart", again)
			}
			if !again {
				return
			}
			select {
			case <-time.After(c.throttle):
			case <-ctx.Done():
				return
			}
		}
	})
}

func (c *command) runOnce(ctx context.Context) error {
	var lastWords []byte
	err := supervise(ctx, c.words, c.grace, c.readEvents, func(stderr io.Reader) error {
		return intake.ReadLines(stderr, c.limit, func(chunk intake.Chunk) error {
			for line := range chunk.Lines() {
				if lastWords = append(lastWords[:0], line.Text...); c.logStderr {
					c.Env.Log.Info("standard error", "line", string(line.Text))
				}
			}
			return nil
		})
	})
	if err != nil && len(lastWords) > 0 {
		return fmt.Errorf("%s: %w, after it said %.300q", c.words[0], err, lastWords)
	} else if err != nil {
		return fmt.Errorf("%s: %w", c.words[0], err)
	}
	return nil
}

func (c *command) readEvents(stdout io.Reader) error {
	return intake.ReadLines(stdout, c.limit, func(chunk intake.Chunk) error {
		return c.Put(func(b *event.Batch) {
			for line := range chunk.Lines() {
				if line.Reason != "" {
					line.Reject(b)
					continue
				}
				// As in Flume, a CR on its own ends a line too.
				for rest, more := bytes.TrimSuffix(line.Text, []byte("\r")), true; more; {
					var text []byte
					text, rest, more = bytes.Cut(rest, []byte("\r"))
					b.Append(text, 0)
				}
			}
		})
	})
}

// Status implements component.Reporter.
func (c *command) Status() (status component.Status) {
	if err := c.problem.Load(); err != nil {
		status.Problem = *err
	}
	return status
}
