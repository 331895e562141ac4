package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// key is a row of the private file of keys.
type key struct {
	ID          string    `json:"id"`
	Tenant      string    `json:"tenant"`
	Hash        string    `json:"sha256"`
	Created     time.Time `json:"created"`
	Harness     string    `json:"harness"`
	Environment string    `json:"environment,omitempty"`

	// valid ends when it is revoked.
	valid  context.Context
	revoke context.CancelFunc
}

// digest needs neither salt nor stretching for a key, which is 256 random bits.
func digest(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// authenticate compares hashes, so that its timing says nothing of any secret.
func (s *Server) authenticate(secret string) *key {
	hash := digest(secret)
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.keys, func(k *key) bool { return k.Hash == hash }); i >= 0 {
		return s.keys[i]
	}
	return nil
}

// loadKeys reads the file, unless it has been read. The caller holds admin.
func (s *Server) loadKeys() error {
	if s.keys != nil {
		return nil
	}
	var keys []*key
	if err := home.ReadJSON(s.Home.Path(home.ProviderKeys), &keys); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be read; restore it, or remove it and make new keys: %w", s.Home.Path(home.ProviderKeys), err)
	}
	s.setKeys(slices.DeleteFunc(keys, func(k *key) bool { return k == nil }))
	return nil
}

func (s *Server) saveKeys(keys []*key) error {
	err := home.WriteJSON(s.Home.Path(home.ProviderKeys), keys)
	if err == nil {
		s.setKeys(keys)
	}
	return err
}

func (s *Server) setKeys(keys []*key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range keys {
		if k.valid == nil {
			k.valid, k.revoke = context.WithCancel(context.Background())
		}
	}
	for _, k := range s.keys {
		if !slices.Contains(keys, k) {
			k.revoke()
		}
	}
	s.keys = keys
}

func (s *Server) createKey(ctx context.Context, _ bus.Caller, q bus.KeyRequest) (made bus.NewKey, err error) {
	s.admin.Lock()
	defer s.admin.Unlock()
	defer s.closeIfUnused()
	// People edit the settings and then make their first key, with no restart between.
	config, err := s.Home.Config()
	if err == nil {
		_, err = s.FindHarness(q.Harness)
	}
	if err != nil {
		return made, bus.Errorf(bus.Invalid, "%v", err)
	}
	if err := s.loadKeys(); err != nil {
		return made, err
	}
	if err := s.listen(config.Provider); err != nil {
		return made, err
	}
	tenancy := bus.Tenancy{Tenant: q.Tenant, Agents: q.Agents}
	for _, k := range s.keys {
		tenancy.Keyed = append(tenancy.Keyed, k.Tenant)
	}
	made.Secret = "sck_" + bus.RandomHex(32)
	k := &key{ID: "k-" + bus.RandomHex(4), Hash: digest(made.Secret), Created: time.Now().UTC(), Harness: q.Harness, Environment: q.Environment}
	k.Tenant, err = client.Call(ctx, s.Client, bus.RecordTenant, tenancy)
	if err != nil {
		return made, err
	}
	if _, err := s.tenant(k.Tenant).agents(ctx, k); err != nil {
		return made, err
	}
	if err := s.saveKeys(append(slices.Clone(s.keys), k)); err != nil {
		return made, err
	}
	described, err := s.describe([]*key{k})
	made.Key = described[0]
	return made, err
}

func (s *Server) listKeys(context.Context, bus.Caller, bus.None) ([]bus.Key, error) {
	s.admin.Lock()
	defer s.admin.Unlock()
	if err := s.loadKeys(); err != nil {
		return nil, err
	}
	return s.describe(s.keys)
}

func (s *Server) revokeKeys(_ context.Context, _ bus.Caller, q bus.Target) ([]bus.Key, error) {
	s.admin.Lock()
	defer s.admin.Unlock()
	defer s.closeIfUnused()
	if err := s.loadKeys(); err != nil {
		return nil, err
	}
	typed := strings.TrimSpace(q.Name)
	var kept, revoked []*key
	for _, k := range s.keys {
		if strings.EqualFold(k.ID, typed) || k.Hash == digest(typed) || projections.SameName(k.Tenant, strings.TrimPrefix(typed, "@")) {
			revoked = append(revoked, k)
		} else {
			kept = append(kept, k)
		}
	}
	if len(revoked) == 0 {
		// What was typed may be a secret, so it is not repeated.
		return nil, bus.Errorf(bus.NotFound, "no key has that id or tenant; `supercode provider key list` lists them")
	}
	if err := s.saveKeys(kept); err != nil {
		return nil, err
	}
	described, err := s.describe(revoked)
	for _, k := range revoked {
		err = errors.Join(err, s.Home.RemoveEnvironment(k.Environment))
	}
	return described, err
}

// describe gives one row for each key. The caller holds admin.
func (s *Server) describe(keys []*key) ([]bus.Key, error) {
	return projections.Query(s.Store, func(v *projections.View) ([]bus.Key, error) {
		rows := make([]bus.Key, len(keys))
		for i, k := range keys {
			row := bus.Key{ID: k.ID, Tenant: k.Tenant, Created: k.Created, Harness: k.Harness, Agents: []string{}}
			for _, agent := range v.AllOwned(k.Tenant) {
				row.Agents = append(row.Agents, agent.Name())
			}
			if s.listener != nil {
				row.URL = s.listener.url
			} else if s.problem != nil {
				row.Problem = s.problem.Error()
			}
			rows[i] = row
		}
		return rows, nil
	})
}
