package hosted

import (
	"sync"
	"sync/atomic"
	"time"
)

// pins counts those who keep a runtime from being stopped for idleness, such as an attached frontend.
type pins struct {
	count    atomic.Int32
	released atomic.Pointer[time.Time]
}

func (p *pins) add() (release func()) {
	p.count.Add(1)
	return sync.OnceFunc(func() {
		p.released.Store(new(time.Now()))
		p.count.Add(-1)
	})
}

// hold gives how much longer they keep a runtime with that idle limit, if at all.
func (p *pins) hold(limit time.Duration) time.Duration {
	if p.count.Load() > 0 {
		return limit
	}
	if released := p.released.Load(); released != nil {
		return limit - time.Since(*released)
	}
	return 0
}
