package discovery

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/sessions/launch"
	"supercode/projections"
)

// readLaunches takes in the home's launch records that are new, oldest first.
func (s *homeWatcher) readLaunches() error {
	dir := launch.Dir(s.home.Dir)
	watching := s.presence.files.Watch(s.launched, dir)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.records == nil {
		s.records = map[string]time.Time{}
	}
	var fresh []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil && !info.ModTime().Equal(s.records[info.Name()]) {
			fresh = append(fresh, info)
		}
	}
	slices.SortStableFunc(fresh, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range fresh {
		if id, isRecord := launch.SessionID(info.Name()); isRecord && info.Size() > 0 {
			if err := s.readLaunch(id, proc.Lineage(s.reported[id])); err != nil {
				return err
			}
			s.records[info.Name()] = info.ModTime()
		}
	}
	return watching
}

// readLaunch takes in a session's record, if another launcher wrote one. lineage is as in bus.LaunchReport.
func (s *homeWatcher) readLaunch(id string, lineage []bus.Process) error {
	found, err := launch.Read(s.home, id)
	if err != nil {
		s.presence.warn("a launch record was passed over", id, err)
	}
	if found == nil || launch.IsAnnounced(*found) {
		return nil
	}
	return record(s.presence, bus.RecordLaunch, bus.LaunchReport{Launch: *found, Lineage: lineage})
}

// launchAgent gives the variables of a session's newest launch record, or nil.
func (p *Presence) launchAgent(_ context.Context, _ bus.Caller, query bus.LaunchQuery) (*bus.LaunchVariables, error) {
	at := query.Locator
	if at.Harness == "" || at.SessionID == "" {
		return nil, bus.Errorf(bus.Invalid, `the request needs {"locator": {"harness": …, "session_id": …}}`)
	}
	h, _ := p.FindHarness(at.Harness)
	finder, hasRecords := h.(harness.SessionFinder)
	if !hasRecords || !harness.ValidID(at.SessionID) {
		return nil, nil
	}
	name := h.Info().Name
	var homes []bus.HarnessHome
	records, err := projections.Query(p.Store, func(v *projections.View) ([]bus.Launch, error) {
		homes = v.Homes()
		return v.Launches(name, at.SessionID), nil
	})
	if path := cmp.Or(at.Path, at.Storage.Path); path != "" {
		dir := finder.HomeOf(path)
		if dir == "" {
			return nil, err
		}
		dir = home.RealPath(dir)
		homes = []bus.HarnessHome{{Harness: name, Dir: dir}}
		records = slices.DeleteFunc(records, func(logged bus.Launch) bool { return logged.Home != dir })
	}
	// A file may be a moment ahead of the log, or in a home that nobody has named.
	for _, home := range homes {
		if home.Harness != name {
			continue
		}
		if found, _ := launch.Read(home, at.SessionID); found != nil {
			records = slices.Insert(records, 0, *found)
		}
	}
	if len(records) == 0 {
		return nil, err
	}
	newest := slices.MaxFunc(records, func(a, b bus.Launch) int { return a.Written.Compare(b.Written) })
	return &newest.Environment, err
}
