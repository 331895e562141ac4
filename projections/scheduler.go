package projections

import (
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// scheduler lets Pebble run one compaction at a time. Pebble's own does the same here, but wakes
// ten times a second to see whether more may run, which doubles what an idle daemon costs.
type scheduler struct {
	db     pebble.DBForCompaction
	asking sync.WaitGroup // calls to db, which must end before it closes

	mu      sync.Mutex
	taken   bool // a compaction runs, or Done is looking for the next
	refused bool // one was refused since Done last looked
	closed  bool
}

func (s *scheduler) Register(_ int, db pebble.DBForCompaction) { s.db = db }

func (s *scheduler) Unregister() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.asking.Wait()
}

func (s *scheduler) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken || s.closed {
		s.refused = true
		return false, nil
	}
	s.taken = true
	return true, s
}

// Done passes the turn to a waiting compaction, since Pebble does not ask twice. It holds
// no lock while it calls Pebble, which calls TrySchedule under a lock of its own.
func (s *scheduler) Done() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for again := true; again && !s.closed; again = s.refused {
		s.refused = false
		s.asking.Add(1)
		s.mu.Unlock()
		waiting, _ := s.db.GetWaitingCompaction()
		started := waiting && s.db.Schedule(s)
		s.asking.Done()
		s.mu.Lock()
		if started {
			return
		}
	}
	s.taken = false
}

func (*scheduler) UpdateGetAllowedWithoutPermission()                {}
func (*scheduler) Started()                                          {}
func (*scheduler) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*scheduler) CumulativeStats(pebble.CompactionGrantHandleStats) {}
