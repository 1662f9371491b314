package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"millrace/agent"
)

// target is the flags that pick an agent's state directory.
type target struct {
	configFlags
	stateDir string
}

const targetHelp = `

The agent is named by --state-dir or by -f. With neither, it is looked for in the
default places, /var/lib/millrace and ~/.local/state/millrace.`

func (t *target) register(c *cobra.Command) {
	t.configFlags.register(c)
	c.Flags().StringVar(&t.stateDir, "state-dir", "", "the agent's state `folder`")
	c.Long += targetHelp
}

func (t *target) candidates() (dirs []string, err error) {
	switch {
	case t.stateDir != "":
		return []string{t.stateDir}, nil
	case t.file == "" && t.name != "":
		return nil, errors.New("-n picks an agent of a file; pass -f FILE too, or --state-dir")
	case t.file == "":
		dirs = agent.FindStateDirs()
	default:
		if err = t.jvm.apply(); err == nil {
			dirs, err = agent.StateDirsOf(t.file, t.name)
		}
	}
	if err == nil && len(dirs) == 0 {
		err = errors.New("found no agent's state; pass --state-dir, or use sudo if the agent runs as another user")
	}
	return dirs, err
}

// running returns the agents that answer, and their status. It tells of any that may be running and cannot be asked.
func (t *target) running(c *cobra.Command) (found []agent.Status, err error) {
	dirs, err := t.candidates()
	var silent error
	for _, dir := range dirs {
		var status agent.Status
		if status, err = (agent.Client{StateDir: dir}).Status(c.Context()); err == nil {
			found = append(found, status)
		} else if !errors.Is(err, agent.ErrNotRunning) {
			silent = errors.Join(silent, err)
		}
	}
	if len(found) == 0 {
		return nil, cmp.Or(silent, err)
	}
	if silent != nil {
		c.PrintErrln("millrace:", message(silent))
	}
	return found, nil
}

// client returns the one running agent.
func (t *target) client(c *cobra.Command) (agent.Client, error) {
	found, err := t.running(c)
	if err != nil {
		return agent.Client{}, err
	}
	var dirs []string
	for _, status := range found {
		dirs = append(dirs, status.StateDir)
	}
	dir, err := only(dirs)
	if t.stateDir != "" {
		dir = t.stateDir // the agent may see the folder under another path
	}
	return agent.Client{StateDir: dir}, err
}

func only(dirs []string) (string, error) {
	if len(dirs) > 1 {
		return "", fmt.Errorf("there are several agents; choose one with --state-dir:\n  %s", strings.Join(dirs, "\n  "))
	}
	return dirs[0], nil
}
