// Package early confines the CLI to one core before its libraries are initialised.
//
// Nothing that the CLI does is parallel work. With more cores, the runtime wakes threads
// and moves the program from one allocation cache to another, and filling a second cache
// costs a tenth of a send in page faults. By the time of main that has been paid.
//
// Go initialises the packages whose imports are ready in the order of their paths. This one
// must import nothing but runtime: it then precedes sync, which every library waits for.
package early

import "runtime"

func init() { runtime.GOMAXPROCS(1) }
