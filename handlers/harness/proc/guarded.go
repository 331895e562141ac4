package proc

import "slices"

// Guarded reports whether this process runs under a guardian, and so ends with the daemon that started that.
func Guarded() bool {
	for ancestor := range Ancestors() {
		if slices.Equal(ancestor.Args(), []string{guardianName}) {
			return true
		}
	}
	return false
}
