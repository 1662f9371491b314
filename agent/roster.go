package agent

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"millrace/channel"
	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/ledger"
	"millrace/internal/rejects"
)

// The agent's own space in the ledger says whose state this is, and which component has which space.
const (
	agentSpace   = "agent"
	ownerKey     = "owner"
	memberPrefix = "component/"
)

type owner struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Config string `json:"config"`
}

// member is a component as it was last configured.
type member struct {
	Kind    string            `json:"kind"`
	Name    string            `json:"name"`
	Type    string            `json:"type"`
	Places  []string          `json:"places,omitempty"`
	Keys    map[string]string `json:"keys"` // without secrets
	Retired bool              `json:"retired,omitempty"`
}

// roster is the content of the agent's space.
type roster struct {
	owner   owner
	members map[string]*member // by id
}

func readRoster(state map[string][]byte) (r roster, err error) {
	if r.owner, err = component.Get[owner](state, ownerKey); err == nil {
		r.members, err = component.Records[member](state, memberPrefix)
	}
	return r, err
}

func (r roster) ids() []string { return slices.Sorted(maps.Keys(r.members)) }

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(place string) bool { return slices.Contains(b, place) })
}

// shares reports whether one of the plan's parts of a kind reads or writes where a member of the roster does.
func (r roster) shares(plan *Plan, kind string) bool { return r.sharesBy(plan, kind, overlap) }

func (r roster) sharesBy(plan *Plan, kind string, meet func(a, b []string) bool) bool {
	for _, m := range r.members {
		if !m.Retired && slices.ContainsFunc(plan.parts, func(p *part) bool { return p.kind == kind && m.Kind == kind && meet(p.places(), m.Places) }) {
			return true
		}
	}
	return false
}

func fileName(name string) string { return url.PathEscape(name) }

// assignState gives each of the plan's parts its state: the one that it had under any name, or a new one.
// It adds parts that finish the work of removed components, and returns the ledger updates that record it all.
func (a *Agent) assignState(plan *Plan) (parts []*part, updates []ledger.Update, err error) {
	r, err := readRoster(a.ledger.Load(agentSpace))
	if err != nil {
		return nil, nil, err
	}
	if err := r.checkOwner(plan, a.dir); err != nil {
		return nil, nil, err
	}
	if r.owner.ID == "" {
		r.owner.ID = strings.ToLower(rand.Text()[:10])
	}
	a.stateID = r.owner.ID
	changes := []event.Change{component.Put(ownerKey, owner{r.owner.ID, plan.Name, plan.Config})}

	parts = slices.Clone(plan.parts)
	unclaimed := r.match(parts)
	for _, p := range parts {
		inherited, err := a.inherit(r, p, parts)
		if err != nil {
			return nil, nil, err
		}
		updates = append(updates, inherited...)
		changes = append(changes, component.Put(memberPrefix+p.id, member{p.kind, p.name, p.typeName, p.places(), p.public, false}))
	}
	for _, id := range unclaimed {
		m := *r.members[id]
		p, err := a.retire(id, m)
		if err != nil {
			return nil, nil, err
		}
		if len(a.ledger.Load(pendingSpace(id))) > 0 { // its sources go on without it, so it must never be adopted
			updates = append(updates, clearPending(id))
		}
		if m.Retired = true; p != nil {
			parts = append(parts, p)
		}
		changes = append(changes, component.Put(memberPrefix+id, m))
	}
	return parts, append(updates, ledger.Update{Space: agentSpace, Changes: changes}), nil
}

// match sets the parts' ids, and returns those of the members that are left over.
func (r roster) match(parts []*part) (unclaimed []string) {
	unclaimed = r.ids()
	for _, p := range parts {
		p.id = ""
	}
	alike := func(m *member, p *part) bool { return p.id == "" && m.Kind == p.kind && m.Type == p.typeName }
	for _, same := range []func(*member, *part) bool{
		func(m *member, p *part) bool { return m.Name == p.name && slices.Equal(m.Places, p.places()) },
		func(m *member, p *part) bool { return m.Name == p.name && overlap(m.Places, p.places()) },
		func(m *member, p *part) bool { return overlap(m.Places, p.places()) },
		func(m *member, p *part) bool { return m.Name == p.name },
		func(m *member, p *part) bool { // the only one to go, and the only one to come
			otherMember := slices.ContainsFunc(unclaimed, func(id string) bool { o := r.members[id]; return o != m && !o.Retired && alike(o, p) })
			otherPart := slices.ContainsFunc(parts, func(q *part) bool { return q != p && alike(m, q) })
			return !m.Retired && !otherMember && !otherPart
		},
	} {
		for _, p := range parts {
			if i := slices.IndexFunc(unclaimed, func(id string) bool { return alike(r.members[id], p) && same(r.members[id], p) }); i >= 0 {
				p.id = unclaimed[i]
				unclaimed = slices.Delete(unclaimed, i, i+1)
			}
		}
	}
	for _, p := range parts {
		for n := 1; p.id == ""; n++ {
			id := p.kind + "-" + fileName(p.name)
			if n > 1 {
				id = fmt.Sprintf("%s+%d", id, n)
			}
			if r.members[id] == nil && !slices.ContainsFunc(parts, func(q *part) bool { return q.id == id }) {
				p.id = id
			}
		}
	}
	return unclaimed
}

// inherit handles an input that moves from one source to p: p gets a copy of the positions, unless it has its own.
func (a *Agent) inherit(r roster, p *part, parts []*part) ([]ledger.Update, error) {
	for _, id := range r.ids() {
		m := r.members[id]
		if p.kind != kindSource || m.Kind != kindSource || m.Type != p.typeName || m.Retired || id == p.id {
			continue
		}
		givenUp := m.Places
		if i := slices.IndexFunc(parts, func(q *part) bool { return q.id == id }); i >= 0 {
			givenUp = without(m.Places, parts[i].places())
		}
		switch own := r.members[p.id]; {
		case !overlap(givenUp, p.places()):
		case own == nil:
			u, state := ledger.Update{Space: p.id}, a.ledger.Load(id)
			for _, key := range slices.Sorted(maps.Keys(state)) {
				u.Changes = append(u.Changes, event.Change{Key: key, Value: state[key]})
			}
			return []ledger.Update{u}, nil
		case overlap(without(givenUp, own.Places), p.places()):
			return nil, component.WithRemedy(fmt.Errorf("source %s takes over an input of source %s, and would read it from the start", p.name, m.Name),
				"leave that input in a source of its own; or, to read it again, first run once without it")
		}
	}
	return nil, nil
}

// retire returns a part that finishes what a removed component has stored, or nil if there is nothing.
func (a *Agent) retire(id string, m member) (*part, error) {
	state, values := a.ledger.Load(id), map[string]string{}
	for key, value := range m.Keys {
		values["retired."+key] = value
	}
	file := conf.FromValues("the saved keys of "+m.Kind+" "+m.Name, values)
	o := file.Under("retired")
	p := &part{kind: m.Kind, name: m.Name, typeName: m.Type, id: id, values: m.Keys}

	if spec, known := channel.Types.Find(m.Type); m.Kind == kindChannel && len(state) > 0 {
		if !known {
			return nil, fmt.Errorf("the state holds channel %s, of the type %s that this build lacks", m.Name, m.Type)
		}
		if undelivered := spec.New(o).Undelivered; undelivered != nil && undelivered(state) > 0 {
			return nil, component.WithRemedy(fmt.Errorf("the %s channel %s still holds %d events, and is no longer configured", m.Type, m.Name, undelivered(state)),
				"put it back with a sink until it is empty, as `millrace status` shows, and remove it then")
		}
	}
	switch {
	case m.Kind == kindSink && len(state) > 0:
		if p = buildPart(kindSink, m.Name, o); len(file.Problems.AtLeast(conf.Error)) > 0 {
			return nil, component.WithRemedy(fmt.Errorf("sink %s is no longer configured, and has staged events that cannot be published:\n%w", m.Name, file.Problems.AtLeast(conf.Error)),
				"put it back until they are")
		}
		p.id = id
	case m.Kind != kindSink && rejects.HoldsAny(a.ledger.Load(rejectsSpace(p.id))):
		p.rejects = rejects.New(o) // so that they expire
	default:
		return nil, nil
	}
	p.retired, p.name = true, m.Name+"(removed)"
	return p, nil
}
