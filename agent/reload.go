package agent

import (
	"errors"

	"millrace/component"
)

// Reload reads the configuration again and applies it. If it cannot, the one before goes on.
func (a *Agent) Reload() error {
	a.changing.Lock()
	defer a.changing.Unlock()
	old := a.current.Load()
	err := a.replace(old.plan)
	if a.reload.set("", err); err != nil {
		a.metrics.reloadFailed.Set(1)
		a.log.Error("the new configuration was refused; the old one goes on", "error", err)
		if a.current.Load() != old {
			a.restore(old.plan)
		}
		return err
	}
	a.broken.set("", nil)
	a.metrics.reloadFailed.Set(0)
	a.metrics.reloads.Inc()
	a.log.Info("reloaded", "flowsRestarted", len(without(a.current.Load().flows, old.flows)))
	return nil
}

func (a *Agent) replace(old *Plan) error {
	plan, err := Load(old.Config, old.Name)
	if err != nil {
		return component.WithRemedy(err, "correct the file; `millrace check` tests it")
	}
	if plan.StateDir != old.StateDir && a.options.StateDir == "" {
		return component.WithRemedy(errors.New("stateDir cannot change while the agent runs"), "stop the agent, move the folder, and start it")
	}
	if err := plan.checkStateIsNoInput(a.dir); err != nil {
		return err
	}
	plan.LogProblems(a.log)
	return a.arrange(plan, true)
}

// restore brings back the flows that a failed reload had already stopped.
func (a *Agent) restore(old *Plan) {
	plan, err := Build(old.file, old.Name)
	if err == nil {
		err = a.arrange(plan, true)
	}
	if err != nil {
		a.broken.set("", err)
		a.log.Error("the old configuration could not be started again", "error", err)
	}
}
