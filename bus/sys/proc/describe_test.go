package proc

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"supercode/scripts/lab/must"
)

// Linux runs the way of macOS too.
func TestHoldings(t *testing.T) {
	dir := filepath.Join(must.Have(filepath.EvalSymlinks(t.TempDir())), "ünï code")
	must.Have(0, os.Mkdir(dir, 0o700))
	t.Chdir(dir)
	locked, open := must.Have(os.Create(dir+"/locked")), must.Have(os.Create(dir+"/open"))
	defer locked.Close()
	defer open.Close()
	must.Have(0, unix.Flock(int(locked.Fd()), unix.LOCK_EX))
	must.Have(0, os.WriteFile(dir+"/closed", nil, 0o600))
	listener := must.Have(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := must.Have(net.Dial("tcp", listener.Addr().String()))
	defer client.Close()

	const nobody = 1<<22 + 1
	for name, holdingsOf := range map[string]func(...int) (map[int]Holdings, error){
		runtime.GOOS: HoldingsOf,
		"lsof":       func(pids ...int) (map[int]Holdings, error) { return askLsof("lsof", pids) },
	} {
		all, err := holdingsOf(os.Getpid(), nobody)
		held := all[os.Getpid()]
		if err != nil || len(all) != 1 || held.Cwd != dir || !slices.Equal(held.Ports, []int{listener.Addr().(*net.TCPAddr).Port}) ||
			!slices.Contains(held.Locks, locked.Name()) || slices.Contains(held.Locks, dir+"/closed") || name == "linux" && slices.Contains(held.Locks, open.Name()) {
			t.Errorf("%s gives %+v, %v", name, all, err)
		}
	}
}
