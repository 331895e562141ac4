package main

import (
	"bytes"
	"os"
)

// Past maxLog bytes, the daemon's log is cut down to its last keptLog.
const maxLog, keptLog = 8 << 20, 1 << 20

// boundedLog is stderr, kept short if it is the log at path. That was opened to append, so it can be rewritten in place.
type boundedLog struct {
	stderr *os.File
	path   string
}

func (l boundedLog) Write(line []byte) (int, error) {
	if info, err := l.stderr.Stat(); err == nil && info.Size() > maxLog {
		if log, err := os.Stat(l.path); err == nil && os.SameFile(info, log) {
			l.shorten(info.Size())
		}
	}
	return l.stderr.Write(line)
}

// shorten has nowhere to report a failure, and is tried again with the next line.
func (l boundedLog) shorten(size int64) {
	log, err := os.Open(l.path)
	if err != nil {
		return
	}
	defer log.Close()
	end := make([]byte, keptLog)
	if _, err := log.ReadAt(end, size-keptLog); err == nil {
		_, whole, _ := bytes.Cut(end, []byte("\n"))
		_ = os.WriteFile(l.path, whole, 0o600)
	}
}
