package world

import (
	"os"
	"os/exec"
	"syscall"
)

const namespaceVariable = "SUPERCODE_LAB_NAMESPACE"

// NamedT is a T that can be run again by its name.
type NamedT interface {
	T
	Name() string
}

// InOwnNamespace reports whether the test may mount. If not, it has run the test again where it may, which takes no privilege.
func InOwnNamespace(t NamedT) bool {
	SkipIfShort(t)
	if os.Getenv(namespaceVariable) != "" {
		return true
	}
	binaries, err := Binaries()
	if err != nil {
		t.Fatalf("%v", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatalf("%v", err)
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
	again.Env = []string{namespaceVariable + "=1", BinVariable + "=" + binaries, "XDG_CACHE_HOME=" + cache, "PATH=" + os.Getenv("PATH")}
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("in a user namespace: %v\n%s", err, output)
	}
	return false
}
