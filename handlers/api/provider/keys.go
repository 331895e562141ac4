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
func (d *Door) authenticate(secret string) *key {
	hash := digest(secret)
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.keys, func(k *key) bool { return k.Hash == hash }); i >= 0 {
		return d.keys[i]
	}
	return nil
}

// loadKeys reads the file, unless it has been read. The caller holds admin.
func (d *Door) loadKeys() error {
	if d.keys != nil {
		return nil
	}
	var keys []*key
	if err := home.ReadJSON(d.Home.Path(home.ProviderKeys), &keys); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be read; restore it, or remove it and make new keys: %w", d.Home.Path(home.ProviderKeys), err)
	}
	d.setKeys(slices.DeleteFunc(keys, func(k *key) bool { return k == nil }))
	return nil
}

func (d *Door) saveKeys(keys []*key) error {
	err := home.WriteJSON(d.Home.Path(home.ProviderKeys), keys)
	if err == nil {
		d.setKeys(keys)
	}
	return err
}

func (d *Door) setKeys(keys []*key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, k := range keys {
		if k.valid == nil {
			k.valid, k.revoke = context.WithCancel(context.Background())
		}
	}
	for _, k := range d.keys {
		if !slices.Contains(keys, k) {
			k.revoke()
		}
	}
	d.keys = keys
}

func (d *Door) createKey(ctx context.Context, _ bus.Caller, q bus.KeyRequest) (made bus.NewKey, err error) {
	d.admin.Lock()
	defer d.admin.Unlock()
	defer d.closeIfUnused()
	// People edit the settings and then make their first key, with no restart between.
	config, err := d.Home.Config()
	if err == nil {
		_, err = d.FindHarness(q.Harness)
	}
	if err != nil {
		return made, bus.Errorf(bus.Invalid, "%v", err)
	}
	if err := d.loadKeys(); err != nil {
		return made, err
	}
	if err := d.listen(config.Provider); err != nil {
		return made, err
	}
	tenancy := bus.Tenancy{Tenant: q.Tenant, Agents: q.Agents}
	for _, k := range d.keys {
		tenancy.Keyed = append(tenancy.Keyed, k.Tenant)
	}
	made.Secret = "sck_" + bus.RandomHex(32)
	k := &key{ID: "k-" + bus.RandomHex(4), Hash: digest(made.Secret), Created: time.Now().UTC(), Harness: q.Harness, Environment: q.Environment}
	if k.Tenant, err = client.Call(ctx, d.Client, bus.RecordTenant, tenancy); err != nil {
		return made, err
	}
	if _, err := d.tenant(k.Tenant).agents(ctx, k); err != nil {
		return made, err
	}
	if err := d.saveKeys(append(slices.Clone(d.keys), k)); err != nil {
		return made, err
	}
	described, err := d.describe([]*key{k})
	made.Key = described[0]
	return made, err
}

func (d *Door) listKeys(context.Context, bus.Caller, bus.None) ([]bus.Key, error) {
	d.admin.Lock()
	defer d.admin.Unlock()
	if err := d.loadKeys(); err != nil {
		return nil, err
	}
	return d.describe(d.keys)
}

func (d *Door) revokeKeys(_ context.Context, _ bus.Caller, q bus.Target) ([]bus.Key, error) {
	d.admin.Lock()
	defer d.admin.Unlock()
	defer d.closeIfUnused()
	if err := d.loadKeys(); err != nil {
		return nil, err
	}
	typed := strings.TrimSpace(q.Name)
	var kept, revoked []*key
	for _, k := range d.keys {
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
	if err := d.saveKeys(kept); err != nil {
		return nil, err
	}
	described, err := d.describe(revoked)
	for _, k := range revoked {
		err = errors.Join(err, d.Home.RemoveEnvironment(k.Environment))
	}
	return described, err
}

// describe gives one row for each key. The caller holds admin.
func (d *Door) describe(keys []*key) ([]bus.Key, error) {
	return projections.Query(d.Store, func(v *projections.View) ([]bus.Key, error) {
		rows := make([]bus.Key, len(keys))
		for i, k := range keys {
			row := bus.Key{ID: k.ID, Tenant: k.Tenant, Created: k.Created, Harness: k.Harness, Agents: []string{}}
			for _, agent := range v.AllOwned(k.Tenant) {
				row.Agents = append(row.Agents, agent.Name())
			}
			if d.listener != nil {
				row.URL = d.listener.url
			} else if d.problem != nil {
				row.Problem = d.problem.Error()
			}
			rows[i] = row
		}
		return rows, nil
	})
}
