package service

import "sync"

// lines keeps one line for each key. A key with nobody in its line costs nothing.
type lines struct {
	mu   sync.Mutex
	last map[string]chan struct{}
}

// place is one place in a line.
type place struct {
	lines       *lines
	key         string
	ahead, left chan struct{}
}

func (l *lines) join(key string) place {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[string]chan struct{}{}
	}
	p := place{lines: l, key: key, ahead: l.last[key], left: make(chan struct{})}
	l.last[key] = p.left
	return p
}

// await returns when everybody ahead has left.
func (p place) await() {
	if p.ahead != nil {
		<-p.ahead
	}
}

func (p place) leave() {
	p.lines.mu.Lock()
	defer p.lines.mu.Unlock()
	close(p.left)
	if p.lines.last[p.key] == p.left {
		delete(p.lines.last, p.key)
	}
}
