package agent

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"millrace/component"
	"millrace/conf"
	"millrace/internal/fsys"
	"millrace/internal/ledger"
)

// Where the shipped systemd units keep state.
const systemStateHome = "/var/lib/millrace"

func stateHome() (string, error) {
	if dirs := os.Getenv("STATE_DIRECTORY"); dirs != "" {
		return filepath.SplitList(dirs)[0], nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "millrace"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", component.WithRemedy(errors.New("no home folder to keep state in"), "pass --state-dir")
	}
	return filepath.Join(home, ".local/state/millrace"), nil
}

// stateName tells apart the many agents that are all named a1.
func stateName(agent, config string) string {
	sum := sha256.Sum256([]byte(config))
	return fmt.Sprintf("%s-%x", fileName(agent), sum[:6])
}

func chooseStateDir(plan *Plan, options Options) (string, error) {
	if dir := cmp.Or(options.StateDir, plan.StateDir); dir != "" {
		return filepath.Abs(dir)
	}
	home, err := stateHome()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(home, stateName(plan.Name, plan.Config))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	var doubt error
	// Also those of other units, and of runs by hand, as far as this user can see them.
	for _, other := range FindStateDirs() {
		spaces, err := ledger.Read(fsys.OS{}, other)
		r, _ := readRoster(spaces[agentSpace])
		sameInput := r.shares(plan, kindSource)
		if err != nil || !sameInput && !r.readsBeside(plan) {
			continue
		}
		refusal := func(inputs string) error {
			return component.WithRemedy(
				fmt.Errorf("agent %s of %s has already read %s, and this one would begin again from the start", r.owner.Agent, r.owner.Config, inputs),
				"to go on from there, stop that agent and move %s to %s, or pass it as --state-dir; to begin again, create the latter empty", other, dir)
		}
		switch sameOutput, left := r.shares(plan, kindSink), r.ownerLeft(); {
		case sameInput && sameOutput && left && filepath.Dir(other) == home:
			options.Log.Info("the configuration was moved or its agent renamed, so its state moves with it", "from", r.owner.Config, "state", other)
			return dir, moveState(other, dir, plan)
		case sameInput && (sameOutput || left):
			return "", refusal("these inputs")
		case sameOutput && left:
			doubt = refusal("from the same folder to the same output") // unless a later state is the very one
		}
	}
	return dir, doubt
}

// readsBeside reports whether the roster and the plan read in one folder, where different patterns may match the same files.
func (r roster) readsBeside(plan *Plan) bool {
	folders := func(places []string) (dirs []string) {
		for _, place := range places {
			if filepath.IsAbs(place) {
				dirs = append(dirs, filepath.Dir(place))
			}
		}
		return dirs
	}
	return r.sharesBy(plan, kindSource, func(a, b []string) bool { return overlap(folders(a), folders(b)) })
}

func moveState(from, to string, plan *Plan) error {
	unlock, err := lockStateDir(from, plan)
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(from, to), fsys.OS{}.Sync(filepath.Dir(to)), unlock())
}

// ownerLeft reports whether the configuration that made this state no longer defines its agent.
func (r roster) ownerLeft() bool {
	file, err := conf.Load(r.owner.Config)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !slices.Contains(file.Agents(), r.owner.Agent)
}

// checkOwner keeps two agents from using one state directory in turn, which would split their events between them.
func (r roster) checkOwner(plan *Plan, dir string) error {
	sameOwner := r.owner.Agent == plan.Name && r.owner.Config == plan.Config
	if r.owner.ID == "" || sameOwner || r.shares(plan, kindSink) || r.ownerLeft() {
		return nil
	}
	return component.WithRemedy(fmt.Errorf("the state in %s belongs to agent %s of %s, which writes elsewhere", dir, r.owner.Agent, r.owner.Config),
		"give each agent its own state directory; or, if this configuration replaces that one, remove or rename that file")
}

// stateUser returns the user whose agent last ran in dir, if any has.
func stateUser(dir string) (uid int, known bool) {
	info, err := os.Stat(filepath.Join(dir, "ledger"))
	if err != nil {
		return 0, false
	}
	return int(info.Sys().(*syscall.Stat_t).Uid), true
}

// checkUser keeps root out of another user's state, where it would leave files and folders that this user cannot write.
func checkUser(dir string, uid int) error {
	if user, known := stateUser(dir); known && uid == 0 && user != 0 {
		return component.WithRemedy(fmt.Errorf("the state in %s belongs to another user, who could not go on after a run by root", dir),
			"run this with sudo -u '#%d'; or, if the agent is to run as root from now on, chown -R root that folder", user)
	}
	return nil
}

// lockStateDir creates dir if need be, and holds it against other processes.
func lockStateDir(dir string, plan *Plan) (unlock func() error, err error) {
	if err := fsys.MakeDirs(fsys.OS{}, filepath.Dir(dir), 0o777); err != nil {
		return nil, stateDirError(err)
	}
	if err := fsys.MakeDirs(fsys.OS{}, dir, 0o700); err != nil {
		return nil, stateDirError(err)
	}
	// A folder that holds other things is not ours to close; the ones that we make in it are private anyway.
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) // fails if another user owns it
	}
	f, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, stateDirError(err)
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, stateDirError(&fs.PathError{Op: "lock", Path: f.Name(), Err: err})
		}
		holder, _ := os.ReadFile(f.Name())
		return nil, component.WithRemedy(fmt.Errorf("the state in %s is in use by %s", dir, cmp.Or(string(holder), "another process")),
			"stop that one, or give this agent its own --state-dir")
	}
	if f.Truncate(0) == nil { // the note is a courtesy, which a full disk may deny
		_, _ = fmt.Fprintf(f, "process %d (agent %s of %s)", os.Getpid(), plan.Name, plan.Config)
	}
	return f.Close, nil
}

func stateDirError(err error) error {
	return component.WithRemedy(fmt.Errorf("state directory: %w", err), "pass --state-dir with a folder that this user may write")
}

// FindStateDirs returns the state directories in the default places that this user can see.
func FindStateDirs() []string { return findStateDirs("*") }

// StateDirsOf is FindStateDirs for one agent of a configuration. It builds no component, since an
// operator looks for the agent when the file is bad, and from a shell that lacks its secrets.
func StateDirsOf(path, name string) ([]string, error) {
	file, err := conf.Load(path)
	if err != nil {
		return nil, err
	}
	plan, err := named(file, name)
	if err != nil {
		return nil, err
	}
	file.Problems = nil
	dir := stateDirKey(file.Under(plan.Name))
	if problems := file.Problems.AtLeast(conf.Error); len(problems) > 0 {
		return nil, problems
	}
	if dir != "" {
		return []string{dir}, nil
	}
	return findStateDirs(stateName(plan.Name, plan.Config)), nil
}

func findStateDirs(name string) (dirs []string) {
	patterns := []string{filepath.Join(systemStateHome, name), filepath.Join(systemStateHome, "*", name)}
	if home, err := stateHome(); err == nil && home != systemStateHome && filepath.Dir(home) != systemStateHome {
		patterns = append(patterns, filepath.Join(home, name))
	}
	for _, pattern := range patterns {
		ledgers, _ := filepath.Glob(filepath.Join(pattern, "ledger")) // an odd home folder finds nothing
		for _, path := range ledgers {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}
